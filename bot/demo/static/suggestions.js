// The autocomplete list above the composer. An item is highlighted only after typing or an arrow
// key, so Enter never selects a value by accident. A selected value is displayed by its name.

export const composer = document.getElementById("channel-composer");

/** The name and value that were picked for each option of the command being written. */
const selectedChoices = new Map();
let typedName = "";

export const suggestions = () => [...composer.querySelectorAll(".command-suggestion")];
export const highlighted = () => composer.querySelector('[role=option][aria-selected="true"]');
export const isField = (element) => element.matches(".command-option-input");
const nameOf = (item) => item.querySelector(".command-suggestion-label").textContent;

export function press(key, shiftKey = false) {
  const event = new KeyboardEvent("keydown", { key, shiftKey, bubbles: true, cancelable: true });
  return document.activeElement.dispatchEvent(event);
}

function highlight(chosen) {
  for (const item of suggestions()) {
    item.setAttribute("aria-selected", item === chosen);
    item.classList.toggle("is-active", item === chosen);
  }
  if (chosen) document.activeElement.setAttribute("aria-activedescendant", chosen.id);
  else document.activeElement.removeAttribute("aria-activedescendant");
  chosen?.scrollIntoView({ block: "nearest" });
}

export function moveHighlight(step) {
  const items = suggestions();
  const index = items.indexOf(highlighted());
  highlight(items.at(index < 0 ? Math.min(step, 0) : (index + step) % items.length));
}

/** In the list of a command's options, highlight the first that starts with the typed letters. */
export function typeAhead(letter) {
  typedName += letter.toLowerCase();
  highlight(suggestions().find((item) => nameOf(item).startsWith(typedName)));
}

/** Restore the displayed names and the highlight after simcord redraws the composer or list. */
function restoreState() {
  if (!composer.querySelector(".command-row")) return selectedChoices.clear();
  for (const field of composer.querySelectorAll(".command-option-input")) {
    const choice = selectedChoices.get(field.dataset.option);
    if (choice?.value !== field.value) continue;
    field.value = choice.name;
    field.style.width = `${choice.name.length + 4}ch`;
  }
  const list = composer.querySelector("#command-suggestion-listbox:not([data-seen])");
  if (!list) return;
  list.dataset.seen = typedName = "";
  const owner = document.activeElement;
  const isTyping = isField(owner) && owner.value && !selectedChoices.has(owner.dataset.option);
  if (isTyping || owner.matches(".command-ghost")) return;
  highlight(null);
  const isSettled = selectedChoices.has(owner.dataset.option) && !owner.matches(":active");
  if (isSettled || !suggestions().length) press("Escape");
}

new MutationObserver(restoreState).observe(composer, { childList: true, subtree: true });

composer.addEventListener("input", (event) => {
  selectedChoices.delete(event.target.dataset.option);
}, true);

composer.addEventListener("click", (event) => {
  const item = event.target.closest(".command-suggestion");
  const field = composer.querySelector('.command-option-input[aria-expanded="true"]');
  if (!item || !field) return;
  selectedChoices.set(field.dataset.option, { value: item.dataset.value, name: nameOf(item) });
}, true);

// Keep the focus in the composer when a suggestion is clicked, so that Enter submits.
composer.addEventListener("mousedown", (event) => {
  if (event.target.closest("[role=option]")) event.preventDefault();
});
