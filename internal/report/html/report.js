"use strict";
const finder = document.getElementById("finder");
const input = finder.querySelector("input");
const mostShown = 200; // laying out thousands of rows on each key would stall the page
let groups;

input.addEventListener("input", () => {
  groups ??= [...document.querySelectorAll(".group")].map(element => ({
    element,
    entries: [...element.querySelectorAll(".entry")].map(entry => ({ entry, text: entry.textContent.toLowerCase() })),
  }));
  const query = input.value.trim().toLowerCase();
  let found = 0;
  for (const { element, entries } of groups) {
    let shown = 0;
    for (const { entry, text } of entries) {
      entry.hidden = query !== "" && !(text.includes(query) && ++found <= mostShown);
      shown += entry.hidden ? 0 : 1;
    }
    element.hidden = shown === 0;
    element.open = query !== "" && shown > 0;
  }
  finder.querySelector("output").textContent =
    query === "" ? "" : `${found} found` + (found > mostShown ? `; the first ${mostShown} are shown` : "");
});
finder.hidden = false;
