// Sorts the overview by the heading that is clicked. Empty cells stay last.
"use strict";

const headings = [...document.querySelectorAll("th")];
const body = document.querySelector("tbody");
const natural = new Intl.Collator("en", { numeric: true }).compare;

headings.forEach((heading, column) => {
  heading.addEventListener("click", () => {
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    headings.forEach((each) => each.removeAttribute("aria-sort"));
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const text = (row) => row.cells[column].textContent.trim();
    body.append(...[...body.rows].sort((a, b) => !text(a) - !text(b) || sign * natural(text(a), text(b))));
  });
});
