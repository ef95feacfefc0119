// Light or dark: as the system says, until the reader chooses.

const KEY = 'asof-theme';
const { style } = document.documentElement;

export function restoreTheme() {
  try {
    const chosen = localStorage.getItem(KEY);
    if (chosen === 'light' || chosen === 'dark') style.colorScheme = chosen;
  } catch {
    // A sandboxed frame has no storage, and follows the system.
  }
}

export function switchTheme() {
  const isDark = style.colorScheme ? style.colorScheme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  style.colorScheme = isDark ? 'light' : 'dark';
  try {
    localStorage.setItem(KEY, style.colorScheme);
  } catch {
    // Without storage, the choice lasts until the page is left.
  }
}
