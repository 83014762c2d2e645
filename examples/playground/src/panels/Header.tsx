import { type ReactNode, useEffect, useRef, useState } from "react";
import icon from "../icon.svg";
import type { Theme } from "../theme.ts";
import { Dialog } from "./Dialog.tsx";

interface Props {
  theme: Theme;
  onTheme: (theme: Theme) => void;
  onFile: (file: File) => void;
  children: ReactNode;
}

const PASTED = "Pasted text";

/** Takes a file that is dropped anywhere, or pasted outside a field. Returns whether one is held over the page. */
function useDropAndPaste(onFile: (file: File) => void): boolean {
  const [dragging, setDragging] = useState(false);
  useEffect(() => {
    document.ondragover = (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      setDragging(true);
    };
    document.ondragleave = (event) => setDragging(event.relatedTarget !== null && dragging);
    document.ondrop = (event) => {
      const file = event.dataTransfer?.files[0];
      setDragging(false);
      if (!file) return;
      event.preventDefault();
      onFile(file);
    };
    document.onpaste = ({ target, clipboardData }) => {
      if (target instanceof HTMLInputElement || target instanceof HTMLTextAreaElement) return;
      const text = clipboardData?.getData("text");
      const file = clipboardData?.files[0] ?? (text && new File([text], PASTED));
      if (file) onFile(file);
    };
  }, [onFile, dragging]);
  return dragging;
}

export function Header({ theme, onTheme, onFile, children }: Props): ReactNode {
  const chooser = useRef<HTMLInputElement>(null);
  const [pasting, setPasting] = useState(false);
  const dragging = useDropAndPaste(onFile);
  const other = theme === "dark" ? "light" : "dark";
  return (
    <header>
      <img src={icon} alt="" width={26} height={26} />
      <h1>
        Ebbline <span className="muted">playground</span>
      </h1>
      <p className="muted">Drop a request body or an agent’s log here. Nothing leaves your browser.</p>
      <input
        ref={chooser}
        type="file"
        hidden
        onChange={({ target }) => {
          if (target.files?.[0]) onFile(target.files[0]);
          target.value = "";
        }}
      />
      <button type="button" className="primary" onClick={() => chooser.current?.click()}>
        Open file
      </button>
      <button type="button" onClick={() => setPasting(true)}>
        Paste
      </button>
      <button type="button" aria-label={`Use the ${other} theme`} onClick={() => onTheme(other)}>
        ◐
      </button>
      {children}
      {dragging && <div className="drop">Drop the transcript to replay it</div>}
      {pasting && (
        <Dialog title="Paste a transcript" onClose={() => setPasting(false)}>
          <form
            action={(form) => {
              onFile(new File([form.get("transcript") ?? ""], PASTED));
              setPasting(false);
            }}
          >
            <label>
              A request body, a list of messages, or a log from Ebbline, Claude Code, Codex or pi
              <textarea name="transcript" rows={12} required spellCheck={false} />
            </label>
            <button type="submit" className="primary">
              Replay
            </button>
          </form>
        </Dialog>
      )}
    </header>
  );
}
