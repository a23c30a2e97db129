// The summary, the tables and the transcript.

// The browser lays out only the groups of passages that are in view.
const PASSAGES_IN_GROUP = 40;
const CUES_IN_PASSAGE = 8;

const row = (...cells) => element("tr", "", ...cells.map((cell) => element("td", "", ...[cell].flat())));
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function showSpeakers({ speakers, duration }) {
  const total = (of) => speakers.reduce((sum, speaker) => sum + of(speaker), 0);
  const allTalk = total(({ talk }) => talk);
  const counts = [counted(speakers.length, "speaker"), counted(total(({ turns }) => turns.length), "turn")];
  byId("summary").textContent = [clock(duration), ...(allTalk ? counts : ["No speech detected"])].join(" \u00b7 ");
  const decimals = duration < 600 ? 1 : 0;
  for (const { name, talk, overlap, turns } of speakers) {
    const figures = [clock(talk, decimals), percent(talk / allTalk), clock(overlap, decimals), turns.length];
    byId("speakers").append(row([dot(colourOf(name)), name], ...figures));
  }
}

function showComparison({ der, jer, shares, collar }) {
  byId("comparison").hidden = false;
  byId("errors").append(
    row("Diarization error rate", percent(der)),
    ...Object.entries(shares).map(([fault, share]) => row([dot(FAULT_COLOURS[fault]), fault], percent(share))),
    row("Jaccard error rate", percent(jer)),
  );
  byId("convention").textContent = `Overlap is scored, with a collar of ${collar} s per side.`;
}

class TranscriptPanel {
  #cues = [];
  #current;

  constructor(cues, onPick) {
    byId("said").hidden = false;
    let group, paragraph, previous;
    for (const [text, start, end, speaker] of cues) {
      if (speaker !== previous || paragraph.childElementCount === CUES_IN_PASSAGE) {
        if (!group || group.childElementCount === PASSAGES_IN_GROUP) {
          group = byId("transcript").appendChild(element("div", "passages"));
        }
        paragraph = element("p");
        paragraph.dir = "auto";
        const heading = [dot(colourOf(speaker)), element("b", "", element("bdi", "", speaker ?? ""))];
        group.append(element("div", "passage", ...heading, element("time", "", clock(start)), paragraph));
      }
      const shown = element("span", "cue", text);
      // A click that ends a selection is for copying.
      shown.onclick = () => getSelection().isCollapsed && onPick(start);
      paragraph.append(shown, " ");
      this.#cues.push({ start, end, shown });
      previous = speaker;
    }
    this.#cues.sort((a, b) => a.start - b.start);
  }

  // Marks the cue being said, or else the next one.
  moveCursor(time) {
    const next = firstWhere(this.#cues, ({ start }) => start > time);
    const shown = this.#cues[this.#cues[next - 1]?.end > time ? next - 1 : next]?.shown;
    if (shown === this.#current) return;
    this.#current?.classList.remove("current");
    this.#current = shown;
    if (!shown) return;
    shown.classList.add("current");
    this.#reveal();
    // A group has its true height only once it has been in view.
    requestAnimationFrame(() => requestAnimationFrame(() => this.#reveal()));
  }

  #reveal() {
    if (!this.#current) return;
    const list = byId("transcript");
    const [frame, place] = [list, this.#current].map((box) => box.getBoundingClientRect());
    if (place.top < frame.top || place.bottom > frame.bottom) {
      list.scrollTop += place.top - frame.top - frame.height / 3;
    }
  }
}
