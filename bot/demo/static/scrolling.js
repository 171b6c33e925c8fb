// Keeps the newest reply in view, from its first line, until the visitor scrolls away.

const timeline = document.getElementById("channel-timeline");
const messages = document.getElementById("channel-message-list");

let followedMessage = null;
let knownMessages = new Set();

function scrollToReply() {
  if (!followedMessage?.isConnected) return;
  const messageTop = followedMessage.getBoundingClientRect().top;
  timeline.scrollTop += messageTop - timeline.getBoundingClientRect().top;
}

new MutationObserver(() => {
  const all = [...messages.querySelectorAll("article")];
  const lastKnown = all.findLastIndex((message) => knownMessages.has(message));
  // On the initial load, scroll to the last message, which is the welcome message.
  const reply = lastKnown < 0 ? all.at(-1) : all[lastKnown + 1];
  knownMessages = new Set(all);
  if (!reply) return;
  // Focus the reply, so that Tab moves from the pressed button to the reply's buttons.
  reply.tabIndex = -1;
  if (timeline.contains(document.activeElement)) reply.focus({ preventScroll: true });
  followedMessage = reply;
  scrollToReply();
}).observe(messages, { childList: true });

// Scroll again when images load late or simcord restores its earlier scroll position.
const resizing = new ResizeObserver(scrollToReply);
resizing.observe(messages);
resizing.observe(timeline);
timeline.addEventListener("scroll", scrollToReply);

for (const type of ["wheel", "pointerdown", "keydown"]) {
  timeline.addEventListener(type, () => (followedMessage = null), { passive: true });
}
timeline.addEventListener("focusin", (event) => {
  // Tab sets `relatedTarget`. simcord's refocusing of a rebuilt button does not.
  if (event.relatedTarget) followedMessage = null;
});
