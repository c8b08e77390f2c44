const byText = new Intl.Collator(undefined, { numeric: true }).compare;

for (const table of document.querySelectorAll("table")) {
  const rows = [...table.tBodies[0].rows];
  table.tHead.addEventListener("click", (event) => {
    const heading = event.target.closest("th");
    if (!heading) return;
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    const isText = heading.classList.contains("text");
    const keyed = rows.map((row) => {
      const cell = row.cells[heading.cellIndex];
      return [isText ? cell.textContent : Number(cell.dataset.v ?? cell.textContent), row];
    });
    keyed.sort(([a], [b]) => sign * (isText ? byText(a, b) : a - b));
    for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    // The cut line means something only in the ranking's own order.
    table.classList.toggle("resorted", keyed.some(([, row], place) => row !== rows[place]));
    // Emptying first is far quicker than moving rows one by one within the page.
    table.tBodies[0].replaceChildren();
    const sorted = document.createDocumentFragment();
    for (const [, row] of keyed) sorted.append(row);
    table.tBodies[0].append(sorted);
  });
}
