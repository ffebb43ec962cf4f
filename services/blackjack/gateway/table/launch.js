// What the page keeps through a reload: the token and the game in its address, the rest in the tab.

const fragment = () => new URLSearchParams(location.hash.slice(1));
const tokenInAddress = () =>
  fragment()
    .get("token")
    ?.match(/^[\w-]+$/)?.[0] ?? "";

export const token = tokenInAddress();
export const gameInAddress = () => fragment().get("game");

export function putGameInAddress(game) {
  history.replaceState(null, "", `#${new URLSearchParams({ token, ...(game && { game }) })}`);
}

// A browser does not load a page again when only its fragment changes, as it does for a new session.
addEventListener("hashchange", () => location.reload());

// A browser may deny storage to a frame. The page then remembers only until it is reloaded.
const STORAGE_KEY = `blackjack-1-${token.slice(0, 8)}`;
export const memory = orElse({}, () => JSON.parse(sessionStorage.getItem(STORAGE_KEY)));

export function remember(changes) {
  Object.assign(memory, changes);
  orElse(null, () => sessionStorage.setItem(STORAGE_KEY, JSON.stringify(memory)));
}

function orElse(fallback, work) {
  try {
    return work() ?? fallback;
  } catch {
    return fallback;
  }
}
