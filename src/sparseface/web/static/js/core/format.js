// Numbers, times and paths as text.

export const formatNumber = (value) => value.toLocaleString("en");

export const formatCount = (count, singular, plural = `${singular}s`) =>
  `${formatNumber(count)} ${count === 1 ? singular : plural}`;

export const formatPercent = (fraction) => `${Math.round(100 * fraction)}%`;

export function formatTime(seconds) {
  const tenths = Math.round(10 * seconds);
  return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
}

export const formatInterval = ({ start, end }) => `${formatTime(start)}–${formatTime(end)}`;

export const getFileName = (path) => path.split(/[/\\]/).at(-1);
