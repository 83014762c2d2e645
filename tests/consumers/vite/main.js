import { Session } from "ebbline";
import { converse } from "./conversation.js";

document.body.appendChild(document.createElement("output")).textContent = await converse(Session);
