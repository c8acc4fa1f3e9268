// All that the page is drawn from. Nothing is known to an element alone.

/** @type {Data | null} */
const embedded = JSON.parse(document.getElementById("data")?.textContent ?? "null");
const STORAGE = `selftest ${location.pathname}`;

export const state = {
  isWorkbench: embedded === null,
  data: embedded,
  /** Why `data` could not be read again, and so is out of date. */
  failure: "",
  /** What the last request said. */
  message: { text: "", kind: "" },
  /** A selector for the control that gets the focus after the next drawing. */
  focus: "",
};

/** What outlasts a reload. @type {{packageName?: string, work: Record<string, Work>, scrolls: Record<string, number>}} */
export const kept = { work: {}, scrolls: {} };
// A browser may refuse its storage, and the page then only forgets more.
try {
  Object.assign(kept, JSON.parse(sessionStorage.getItem(STORAGE) ?? "{}"));
  addEventListener("pagehide", () => sessionStorage.setItem(STORAGE, JSON.stringify(kept)));
} catch {}

/** @returns {Package} */
export function current() {
  const packages = state.data?.packages ?? [];
  return packages.find((own) => own.name === kept.packageName) ?? packages[0];
}

/** @returns {Work} */
export function work() {
  const key = `package ${current().name}`;
  kept.work[key] ??= {
    search: "",
    place: "",
    editorView: "Form",
    ticked: {},
    open: {},
    lengths: {},
    steps: {},
    choices: {},
    rulings: {},
    drafts: {},
    moments: {},
    paths: {},
  };
  return kept.work[key];
}

/** @type {(text: string, kind: string) => void} */
export function tell(text, kind) {
  state.message = { text: text.trimEnd(), kind };
}
