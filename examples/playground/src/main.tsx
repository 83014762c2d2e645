import { createRoot } from "react-dom/client";
import { App } from "./App.tsx";
import "uplot/dist/uPlot.min.css";
import "./style.css";

createRoot(document.getElementById("root") as HTMLElement).render(<App />);
