import { createContext, useEffect, useState } from "react";

export type Theme = "light" | "dark";

/** Charts paint on a canvas, so they must be told when the colours change. */
export const ThemeContext = createContext<Theme>("light");

const prefersDark = matchMedia("(prefers-color-scheme: dark)");

/** Follows the system until the user picks a theme. */
export function useTheme(): [Theme, (theme: Theme) => void] {
  const [theme, setTheme] = useState<Theme>(prefersDark.matches ? "dark" : "light");
  useEffect(() => {
    prefersDark.onchange = ({ matches }) => setTheme(matches ? "dark" : "light");
  }, []);
  document.documentElement.dataset.theme = theme;
  return [theme, setTheme];
}

export function resolveColour(variable: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(variable);
}
