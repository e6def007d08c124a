// What this tab remembers across a reload.

export const recall = (name, otherwise) => JSON.parse(sessionStorage.getItem(name)) ?? otherwise;

export function remember(name, value) {
  sessionStorage.setItem(name, JSON.stringify(value));
}
