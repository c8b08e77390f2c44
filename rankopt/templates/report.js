const byText = new Intl.Collator(undefined, { numeric: true }).compare;
const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

// Strings are appended as text, so nothing of the user's becomes markup.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

// A table holds all its rows, and shows those that match the search, in the order that was asked for.
class Table {
  constructor(table) {
    this.table = table;
    this.rows = [...table.tBodies[0].rows];
    this.order = this.rows.map((_, place) => place);
    this.matches = null;
    this.opened = new Map();
    table.tHead.addEventListener("click", (event) => {
      const heading = event.target.closest("th");
      if (heading) this.sortBy(heading);
    });
  }

  sortBy(heading) {
    const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    const isText = heading.classList.contains("text");
    const keys = this.rows.map((row) => {
      const cell = row.cells[heading.cellIndex];
      if (cell.dataset.v === "") return null;
      if (cell.dataset.v !== undefined) return Number(cell.dataset.v);
      return isText ? (cell.firstChild?.textContent ?? "") : Number(cell.textContent);
    });
    const compare = (a, b) => {
      if (a === null || b === null) return (a === null) - (b === null); // what is missing comes last, both ways
      return sign * (typeof a === "string" ? byText(a, b) : a - b);
    };
    this.order.sort((a, b) => compare(keys[a], keys[b]) || a - b);
    for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    this.show();
  }

  textOf(place) {
    return this.rows[place].querySelector(".name").firstChild?.textContent ?? "";
  }

  search(words) {
    this.texts ??= this.rows.map((_, place) => folded(this.textOf(place)));
    this.matches = words.length ? this.texts.map((text) => words.every((word) => text.includes(word))) : null;
    return this.show();
  }

  show() {
    const shown = this.matches ? this.order.filter((place) => this.matches[place]) : this.order;
    // The cut line means something only in the ranking's own order.
    this.table.classList.toggle("resorted", Boolean(this.matches) || shown.some((place, at) => place !== at));
    // Emptying first is far quicker than moving rows one by one within the page.
    this.table.tBodies[0].replaceChildren();
    const rows = document.createDocumentFragment();
    for (const place of shown) {
      rows.append(this.rows[place]);
      if (this.opened.has(place)) rows.append(this.opened.get(place));
    }
    this.table.tBodies[0].append(rows);
    const more = this.table.parentNode.previousElementSibling;
    if (more?.matches(".more")) {
      more.hidden = shown.length <= 500;
      more.querySelector("span").textContent = shown.length.toLocaleString("en");
    }
    return shown.length;
  }
}

class Ranking extends Table {
  constructor(table) {
    super(table);
    const places = new Map(this.rows.map((row, place) => [row, place]));
    table.tBodies[0].addEventListener("click", (event) => {
      const place = places.get(event.target.closest("tr"));
      const isMarkingText = !event.target.closest("button") && !getSelection().isCollapsed;
      if (place === undefined || isMarkingText) return;
      this.open(place, !this.opened.has(place));
      this.opened.get(place)?.scrollIntoView({ block: "nearest" });
      this.rows[place].scrollIntoView({ block: "nearest" });
    });
    table.closest("section").querySelector(".open-all input")?.addEventListener("change", (event) => {
      for (const place of this.order) this.open(place, event.target.checked);
      this.show();
    });
  }

  get data() {
    return (this.parsed ??= JSON.parse(this.table.closest("section").querySelector("script").textContent));
  }

  textOf(place) {
    return [super.textOf(place), ...(this.data.facts?.[place] ?? [])].join("\n");
  }

  open(place, isOpen) {
    const row = this.rows[place];
    row.querySelector("button").setAttribute("aria-expanded", isOpen);
    if (isOpen && !this.opened.has(place)) {
      const cell = element("td", "", ...this.facts(place), ...this.votes(place), ...this.otherRanks(place));
      cell.colSpan = row.cells.length;
      this.opened.set(place, element("tr", "account", cell));
      row.after(this.opened.get(place));
    } else if (!isOpen) {
      this.opened.get(place)?.remove();
      this.opened.delete(place);
    }
  }

  facts(place) {
    const { facts, labels } = this.data;
    if (!facts) return [];
    const pair = (fact, at) => (fact ? [element("dt", "", labels[at]), element("dd", "", fact)] : []);
    return [element("dl", "", ...facts[place].flatMap(pair))];
  }

  votes(place) {
    const { rows, headings, names, legend } = this.data;
    if (!rows[place]) return [element("p", "", "The account of its score is left out for lack of time.")];
    const [sentences, lines, remark] = rows[place];
    if (!lines.length) return [element("p", "", sentences)];
    const line = (tag, cells) => element("tr", "", ...cells.map((cell, at) => element(tag, at ? "" : "text", cell)));
    const body = lines.map(([name, ...cells]) => line("td", [names[name], ...cells]));
    const table = element("table", "", element("thead", "", line("th", headings)), element("tbody", "", ...body));
    return [element("p", "", sentences), element("div", "votes", table), element("p", "aside", `${remark} ${legend}`)];
  }

  otherRanks(place) {
    const others = tables.get(this.table.closest("article").querySelector(".others"));
    if (!others) return [];
    const names = [...others.table.tHead.rows[0].cells].slice(2);
    const ranks = names.map((name) => `${others.rows[place].cells[name.cellIndex].textContent} by ${name.textContent}`);
    return [element("p", "aside", `Its rank is ${ranks.join(", ")}.`)];
  }
}

const tables = new Map();
for (const table of document.querySelectorAll("table")) {
  tables.set(table, table.matches(".ranking") ? new Ranking(table) : new Table(table));
}

const box = document.getElementById("search");

// All but the matches is hidden, so that those of a late panel stand right below the box.
function search() {
  const words = folded(box.value).split(/\s+/).filter(Boolean);
  const found = { ranking: 0, judges: 0 };
  for (const section of document.querySelectorAll(".searched")) {
    const table = section.querySelector("table");
    const count = tables.get(table).search(words);
    section.classList.toggle("found", count > 0);
    found[table.classList[0]] += count;
  }
  document.body.classList.toggle("searching", words.length > 0);
  const judge = document.querySelector(".judges th")?.textContent.toLowerCase();
  const parts = [found.ranking && counted(found.ranking, "item"), found.judges && counted(found.judges, judge)];
  const said = parts.some(Boolean) ? `Found ${parts.filter(Boolean).join(" and ")}.` : "Nothing matches.";
  document.querySelector("output").textContent = words.length ? said : "";
  if (words.length) scrollTo(0, 0);
}

box.addEventListener("input", search);
box.parentNode.querySelector("a")?.addEventListener("click", () => {
  if (!box.value) return;
  box.value = "";
  search();
});
box.parentNode.hidden = false;
document.body.classList.add("live");
