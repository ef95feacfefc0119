// Keeps the filter and the open run in the address. Opening a run adds to the browser's history, so
// that Back closes it. Closing it goes back over what was added. A jump to the grid adds to it too, so
// that Back returns to the place that was left.

/** @typedef {Record<string, string>} Address An empty value is left out. */

/** Browsers forget old entries, and could then not go back that far. */
const MAX_DEPTH = 20;
/** Browsers limit how often the address may change. */
const PAUSE_MS = 100;

/** @type {Address} */
let wanted = {};
let timer = 0;
/** A move through the history is under way, and the address cannot be written until it ends. */
let isGoingBack = false;
/**
 * What had the focus at a jump, by how far the page was scrolled. The history cannot hold an element.
 * @type {Map<number, Element | null>}
 */
const FOCUSED = new Map();

/** How many entries lie between this one and the one from which the first run was opened. */
function depth() {
  return Number(history.state?.depth ?? 0);
}

/** @param {Address} address */
export function hashOf(address) {
  return `#${new URLSearchParams(Object.entries(address).filter(([, value]) => value))}`;
}

/** @returns {Address} */
export function readAddress() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

function write() {
  clearTimeout(timer);
  if (isGoingBack || hashOf(wanted) === (location.hash || '#')) return;
  // A place that was left belongs to the address that it was left at.
  history.replaceState(depth() ? history.state : null, '', hashOf(wanted));
}

/** @param {Address} address */
export function replaceAddress(address) {
  wanted = address;
  if (!address.run && depth() > 0 && !isGoingBack) {
    isGoingBack = true;
    history.go(-depth());
  }
  clearTimeout(timer);
  timer = setTimeout(write, PAUSE_MS);
}

/** @param {Address} address */
export function pushAddress(address) {
  write();
  if (isGoingBack || depth() >= MAX_DEPTH) return replaceAddress(address);
  wanted = address;
  // On the way back the browser would scroll to where the reader was, and away from the run last read.
  history.scrollRestoration = 'manual';
  history.pushState(address.run ? { depth: depth() + 1 } : null, '', hashOf(address));
}

/** Notes where the reader is, before a jump. */
export function leavePlace() {
  if (isGoingBack) return;
  write();
  FOCUSED.set(scrollY, document.activeElement);
  history.replaceState({ scroll: scrollY }, '');
}

/** @returns {boolean} Whether this entry of the history was left by a jump. */
export function returnToPlace() {
  const scroll = history.state?.scroll;
  if (scroll == null) return false;
  const focused = FOCUSED.get(scroll);
  if (focused instanceof HTMLElement) focused.focus({ preventScroll: true });
  scrollTo(0, scroll);
  return true;
}

/** @param {() => void} follow Is called now, and whenever the reader changes the address. */
export function watchAddress(follow) {
  const arrive = () => {
    clearTimeout(timer);
    wanted = readAddress();
    follow();
  };
  addEventListener('popstate', () => {
    if (!isGoingBack) return arrive();
    isGoingBack = false;
    // Another run may have been opened in the meantime.
    const latest = wanted;
    wanted = { ...latest, run: '', in: '' };
    if (latest.run) pushAddress(latest);
    else write();
  });
  arrive();
}
