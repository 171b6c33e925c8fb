// Keyboard support for forms and select menus.

let typedPrefix = "";

// simcord focuses a form's close button, where Enter would dismiss it. Focus the first field.
addEventListener("focusin", ({ target, relatedTarget }) => {
  const form = target.matches(".modal-close") && target.closest("form");
  if (!form || form.contains(relatedTarget)) return;
  form.querySelector(".select-trigger, input, textarea")?.focus();
});

// Type-ahead: typing in a menu highlights the first choice that starts with the typed text.
addEventListener("keydown", ({ key, target, ctrlKey, metaKey }) => {
  if (!target.matches(".select-trigger") || !/^\S$/u.test(key) || ctrlKey || metaKey) return;
  // simcord rebuilds the menu after each key press, so the element is looked up each time.
  const trigger = () => document.getElementById(target.id);
  const press = (key) => trigger().dispatchEvent(new KeyboardEvent("keydown", { key }));
  if (target.ariaExpanded !== "true") {
    typedPrefix = "";
    press("ArrowDown");
  }
  const choices = [...trigger().closest(".preview-select").querySelectorAll(".select-option")];
  const find = (text) => choices.findIndex((c) => c.textContent.toLowerCase().startsWith(text));
  const letter = key.toLowerCase();
  typedPrefix = find(typedPrefix + letter) < 0 ? letter : typedPrefix + letter;
  const from = choices.findIndex((choice) => choice.matches(".is-highlighted"));
  const steps = find(typedPrefix) < 0 ? 0 : find(typedPrefix) - from;
  for (let step = 0; step < Math.abs(steps); step += 1) press(steps > 0 ? "ArrowDown" : "ArrowUp");
  trigger().focus();
});
