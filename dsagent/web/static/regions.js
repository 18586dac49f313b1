// The server draws everything. These functions fetch its HTML, and replace the regions that have changed.

export const $ = (selector, within = document) => within.querySelector(selector);
export const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];

export const GONE = "The page has lost its server. Your runs go on. Start dsagent ui again, and open its new link.";

// A region is compared with what the server last sent, so that what a person has typed in it is kept.
// One whose fields would come back filled in states for itself what counts as a change.
const stateOf = (region) => region.dataset.region || region.outerHTML;
const sent = new Map($$("[data-region]").map((region) => [region.id, stateOf(region)]));

export function warn(text) {
  const banner = $("#offline");
  if (banner.textContent !== text) banner.textContent = text;
  banner.hidden = !text;
}

/** Returns the parsed page, or null if nothing has changed. A refusal is thrown, with the server's words. */
export async function load(url) {
  const response = await fetch(url).catch(() => Promise.reject(new Error(GONE)));
  if (response.status === 204) return null;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!response.ok) throw new Error(($("#content", page) ?? page.body).textContent);
  return page;
}

export function swap(page) {
  for (const fresh of $$("[data-region]", page)) {
    const old = document.getElementById(fresh.id);
    if (!old || sent.get(fresh.id) === stateOf(fresh)) continue;
    sent.set(fresh.id, stateOf(fresh));
    const focused = old.contains(document.activeElement) && document.activeElement.id;
    const ticked = $$("[data-keep]:checked", old).map((box) => box.id);
    const scrolled = $$("[id].tall", old).map((box) => [box.id, box.scrollTop]);
    old.replaceWith(fresh);
    for (const id of ticked) document.getElementById(id)?.click();
    for (const [id, top] of scrolled) document.getElementById(id)?.scrollTo(0, top);
    if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  }
  tick();
}

/** Returns a loader that gives null for every call but its latest, since answers can overtake each other. */
export function latestOnly() {
  let latest;
  return async (url) => {
    const mine = (latest = load(url));
    const page = await mine;
    return mine === latest ? page : null;
  };
}

export function tick() {
  for (const clock of $$("[data-since]")) {
    const s = Math.max(0, Math.floor(Date.now() / 1000 - clock.dataset.since));
    clock.textContent = s < 120 ? `${s} s` : `${Math.floor(s / 60)} min ${s % 60} s`;
  }
  document.title = $("[data-title]")?.dataset.title ?? document.title;
}
