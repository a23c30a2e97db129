// Plays the embedded audio on the recording's clock. Without audio it only keeps a position.

class Player {
  time = 0;
  #audio = byId("audio");
  #until = Infinity;
  #timer;
  #onMove;
  #loaded;

  constructor(onMove) {
    this.#onMove = onMove;
    if (content.audioStart === null) return;
    const button = byId("play");
    button.hidden = false;
    button.onclick = () => this.toggle();
    this.#audio.onplay = this.#audio.onpause = () => {
      button.textContent = this.#audio.paused ? "Play" : "Pause";
    };
    this.#audio.onplaying = () => this.#follow();
    this.#audio.onerror = () => (byId("hint").textContent = "This browser cannot play the audio.");
    // Frames stop in a hidden tab, where this event still comes.
    this.#audio.ontimeupdate = () => this.#update();
    this.#loaded = this.#load().then(() => (button.disabled = false));
  }

  async #load() {
    await new Promise((resolve) => addEventListener("DOMContentLoaded", resolve));
    const pieces = [];
    for (const holder of document.querySelectorAll(".sound")) {
      const text = atob(holder.textContent);
      const bytes = new Uint8Array(text.length);
      for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
      pieces.push(bytes);
      await new Promise((resolve) => setTimeout(resolve));
    }
    this.#audio.src = URL.createObjectURL(new Blob(pieces, { type: "audio/mpeg" }));
  }

  async play(from, until = Infinity) {
    this.time = from;
    this.#onMove(from);
    if (!this.#loaded) return;
    if (!this.#audio.src) await this.#loaded;
    this.#until = until;
    this.#audio.currentTime = Math.max(from - content.audioStart, 0);
    // A pause before the sound has begun rejects the promise, and is no fault.
    this.#audio.play().catch(() => {});
  }

  toggle() {
    if (!this.#audio.paused) this.#audio.pause();
    else this.play(this.#audio.ended ? 0 : this.time);
  }

  #update() {
    if (this.#audio.paused || this.#audio.seeking) return;
    this.time = Math.min(this.#audio.currentTime + content.audioStart, this.#until);
    if (this.time === this.#until) this.#audio.pause();
    this.#onMove(this.time);
  }

  #follow() {
    cancelAnimationFrame(this.#timer);
    this.#update();
    if (!this.#audio.paused) this.#timer = requestAnimationFrame(() => this.#follow());
  }
}
