// Builds the parts of the page and connects them.

const play = (from, until) => player.play(from, until);
const timeline = new Timeline(play);
const transcript = content.cues && new TranscriptPanel(content.cues, play);
const player = new Player((time) => {
  byId("position").textContent = clock(time, 1);
  timeline.moveCursor(time);
  transcript?.moveCursor(time);
});

showSpeakers(content);
if (content.comparison) showComparison(content.comparison);
byId("position").textContent = clock(0, 1);
byId("hint").textContent =
  `${content.audioStart === null ? "" : "Click a turn to hear it. "}Scroll to zoom, drag to move.`;

const actions = {
  "+": () => timeline.zoom(2),
  "=": () => timeline.zoom(2),
  "-": () => timeline.zoom(0.5),
  0: () => timeline.show(0, timeline.total),
  ArrowLeft: () => timeline.show(timeline.start - timeline.length / 4),
  ArrowRight: () => timeline.show(timeline.start + timeline.length / 4),
  " ": () => player.toggle(),
};
byId("zoom-in").onclick = actions["+"];
byId("zoom-out").onclick = actions["-"];
byId("zoom-all").onclick = actions[0];
addEventListener("keydown", (event) => {
  const pressesButton = event.key === " " && event.target instanceof HTMLButtonElement;
  if (event.ctrlKey || event.metaKey || event.altKey || pressesButton || !actions[event.key]) return;
  event.preventDefault();
  actions[event.key]();
});
