// Makes simcord's command composer handle keys as Discord's does. `window.simcordPreview` is
// simcord's documented status object; the class names are those of the pinned version.

import {
  composer, highlighted, isField, moveHighlight, press, typeAhead, suggestions,
} from "./suggestions.js";

const BUSY_TIMEOUT_MS = 300_000; // an action may be queued behind a long skip
const SEARCH_DELAY_MS = 300; // simcord waits for a pause in typing before it looks for members
const SEARCHED_TYPES = ["user", "role", "channel"];
const ACTING_KEYS = ["Enter", "Tab", "ArrowDown", "ArrowUp"];
const TAB_STOPS = ".command-option-input, .command-mention, .command-file-choose, .command-ghost";

const box = document.getElementById("channel-composer-input");
const picker = () => window.simcordPreview.commandPicker;
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Key presses buffered while the page is busy, which simcord would otherwise drop. */
const bufferedKeys = [];
let searchesAt = 0;

function isBusy() {
  const { pendingAction, awaitingRevision, commandPicker } = window.simcordPreview;
  const { catalog, autocomplete, draft } = commandPicker;
  const isHere = autocomplete.option === draft?.focusedOption;
  const isLoading = catalog.state === "loading" || (isHere && autocomplete.state === "loading");
  return pendingAction || awaitingRevision || isLoading || performance.now() < searchesAt;
}

async function waitUntilIdle() {
  const deadline = performance.now() + BUSY_TIMEOUT_MS;
  while (isBusy() && performance.now() < deadline) await pause(20);
}

function mustWait(key) {
  if (ACTING_KEYS.includes(key)) return isBusy();
  return picker().state === "pending" || picker().catalog.state === "loading";
}

async function replayKeys() {
  while (bufferedKeys.length) {
    const { key, shiftKey } = bufferedKeys[0];
    if (mustWait(key)) await waitUntilIdle();
    if (!handleKey(key, shiftKey) && press(key, shiftKey)) {
      if (key.length === 1) document.execCommand("insertText", false, key);
      if (key === "Backspace") document.execCommand("delete");
      if (key === "Enter") document.activeElement.click();
    }
    await pause(0);
    bufferedKeys.shift();
  }
}

/** Handle `key` and return true, or return false to leave it to simcord and the browser. */
function handleKey(key, shiftKey) {
  if (shiftKey && key.length > 1) return false;
  const { state, query } = picker();
  if (state === "browsing") return chooseCommand(key, query);
  return state === "composing" && handleOptionKey(key);
}

/** After a full command name, Space opens its options, and Enter submits it if none is required. */
function chooseCommand(key, query) {
  const commandEntry = [...composer.querySelectorAll(".command-entry")].find(
    (entry) => entry.querySelector("strong").textContent === `/${query.trim().toLowerCase()}`,
  );
  const sends = key === "Enter" && commandEntry === highlighted();
  if (!commandEntry || !(sends || key === " ")) return false;
  commandEntry.click();
  if (sends && picker().draft.submittable) composer.requestSubmit();
  return true;
}

function handleOptionKey(key) {
  const focused = document.activeElement;
  const isListed = suggestions().length > 0;
  const listsOptions = isListed && !isField(focused);
  if (isListed && (key === "ArrowDown" || key === "ArrowUp")) {
    moveHighlight(key === "ArrowDown" ? 1 : -1);
  } else if (highlighted() && (key === "Enter" || key === "Tab" || (listsOptions && key === ":"))) {
    highlighted().click();
  } else if (listsOptions && key.length === 1) {
    typeAhead(key);
  } else if (key === "Tab") {
    return focusNextOption(focused);
  } else if (key === "Enter" && (listsOptions || holdsValue(focused))) {
    composer.requestSubmit();
  } else {
    return false;
  }
  return true;
}

/** Return whether `element` is a chosen member or file: a button that Enter would activate. */
function holdsValue(element) {
  return element.matches(".command-mention, .command-file-choose:has(~ .command-file-remove)");
}

function focusNextOption(focused) {
  const next = [...composer.querySelectorAll(TAB_STOPS)].find(
    (stop) => focused.compareDocumentPosition(stop) & Node.DOCUMENT_POSITION_FOLLOWING,
  );
  if (!next) return false;
  press("Escape");
  next.focus();
  if (next.matches(".command-ghost")) next.click();
  return true;
}

function focusComposer() {
  (composer.querySelector(`${TAB_STOPS}, .command-chip`) ?? box).focus();
}

addEventListener("keydown", (event) => {
  const { key, shiftKey, target } = event;
  if (!event.isTrusted || event.isComposing || event.ctrlKey || event.metaKey) return;
  if (key === "/" && !target.closest("form, input")) focusComposer();
  const isSending = picker().state === "pending";
  if (!isSending && !composer.contains(document.activeElement)) return;
  if (bufferedKeys.length || mustWait(key)) {
    // Shift+Tab moves the focus out of the composer, which a synthetic event cannot do.
    if (key === "Tab" && shiftKey) return;
    if (bufferedKeys.push({ key, shiftKey }) === 1) replayKeys();
  } else if (!handleKey(key, shiftKey)) {
    return;
  }
  event.preventDefault();
  event.stopPropagation();
}, true);

composer.addEventListener("input", (event) => {
  const option = picker().draft?.options.find(({ name }) => name === event.target.dataset.option);
  if (SEARCHED_TYPES.includes(option?.type)) searchesAt = performance.now() + SEARCH_DELAY_MS;
});

// simcord often rebuilds the composer, which loses the focus, so restore it.
let isInBox = true;
addEventListener("focusin", (event) => (isInBox = composer.contains(event.target)));
addEventListener("pointerdown", (event) => (isInBox = composer.contains(event.target)));
new MutationObserver(() => {
  if (isInBox && document.activeElement === document.body) focusComposer();
}).observe(composer, { childList: true, subtree: true, attributeFilter: ["hidden"] });
