"use strict";

const FIRST_ROWS = 25;

// Strings become text nodes, never markup.
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

// An id with its text, or alone where there is no other text.
function labelled([id, text]) {
  return text && text !== id ? [make("span", "id", id), text] : [id];
}

function entry(data, [doc, rank, grade, relevant]) {
  return make("div", relevant ? "entry relevant" : "entry",
    make("span", "rank", rank ?? "–"),
    make("span", "doc", ...labelled(data.docs[doc])),
    make("span", "grade", grade === null ? "unjudged" : `grade ${grade}`));
}

function side(data, system, query) {
  const box = make("div", "side", make("h3", "", system.name));
  const say = (text) => box.append(make("p", "small", text));
  const listing = system.listings?.[query];
  if (!system.listings) say("Not listed: the results would give away a withheld figure.");
  else if (!listing) say(`This page holds the results of ${data.opened} queries; see the others with harness queries --query.`);
  else {
    box.append(...listing.top.map((one) => entry(data, one)));
    if (!listing.top.length) say("Nothing was returned.");
    if (!listing.missed) say("Missed documents are not listed, as recall is withheld on this key.");
    else if (!listing.misses) say(`No relevant document is missing from the top ${data.depth}.`);
    else {
      const heading = make("h4", "", `Relevant, and not in the top ${data.depth}`);
      box.append(make("div", "missed", heading, ...listing.missed.map((one) => entry(data, one))));
      if (listing.misses > listing.missed.length) say(`and ${listing.misses - listing.missed.length} more`);
    }
  }
  return box;
}

function valueColumn(system, measure) {
  const { status, values } = system.figures[measure];
  const cell = (query) => values[query] === null
    ? make("td", "number absent", status === "withheld" ? status : "–")
    : make("td", "number", values[query].toFixed(4) + (status === "qualified" ? "*" : ""));
  return { name: system.name, value: (query) => values[query], cell };
}

function differenceColumn(before, after) {
  const value = (query) => before.value(query) === null || after.value(query) === null
    ? null : Math.round((after.value(query) - before.value(query)) * 1e5) / 1e5;
  const cell = (query) => {
    const move = value(query);
    if (move === null) return make("td", "number absent", "–");
    const tone = move > 0 ? "better" : move < 0 ? "worse" : "";
    return make("td", `number ${tone}`, (move > 0 ? "+" : "") + move.toFixed(4));
  };
  return { name: "difference", value, cell };
}

function explore(section) {
  const data = JSON.parse(section.querySelector("script").textContent);
  const control = (name) => section.querySelector(`[name=${name}]`);
  const [head, body, more] = ["thead", "tbody", ".more"].map((s) => section.querySelector(s));
  const state = { column: -1, ascending: false, all: false };

  function fill(name, texts, chosen) {
    control(name).append(...texts.map((text, i) => new Option(text, i, false, i === chosen)));
    control(name).parentElement.hidden = texts.length < 2;
  }

  function chosen() {
    const rows = new Set([+control("baseline").value, +control("system").value]);
    return [...rows].map((row) => data.systems[row]);
  }

  function columns() {
    const systems = chosen();
    const cell = (query) => make("td", "", make("button", "", ...labelled(data.queries[query])));
    const values = systems.map((system) => valueColumn(system, +control("measure").value));
    const fair = systems.length === 2 && systems[1].fair[+control("baseline").value];
    const first = { name: "query", value: (query) => query, cell };
    return [first, ...values, ...(fair ? [differenceColumn(...values)] : [])];
  }

  function heading(column, i, sorted) {
    const th = make("th", i ? "number" : "", make("button", "", column.name));
    if (sorted) th.setAttribute("aria-sort", state.ascending ? "ascending" : "descending");
    th.onclick = () => {
      Object.assign(state, { column: i, ascending: sorted ? !state.ascending : i === 0 });
      draw();
      head.querySelectorAll("button")[i].focus();
    };
    return th;
  }

  function row(query, shown) {
    const tr = make("tr", "query", ...shown.map((column) => column.cell(query)));
    const button = tr.querySelector("button");
    button.ariaExpanded = "false";
    tr.onclick = () => {
      button.ariaExpanded = String(button.ariaExpanded === "false");
      if (button.ariaExpanded === "false") return tr.nextSibling.remove();
      const td = make("td", "", make("div", "sides", ...chosen().map((s) => side(data, s, query))));
      td.colSpan = shown.length;
      tr.after(make("tr", "opened", td));
    };
    return tr;
  }

  function draw() {
    const shown = columns();
    const by = shown[state.column] ?? shown.at(-1);
    const find = control("find").value.toLowerCase();
    const sign = state.ascending ? 1 : -1;
    const place = (query) => by.value(query) === null ? Number.MAX_VALUE : sign * by.value(query);
    const queries = [...data.queries.keys()]
      .filter((query) => data.queries[query].join(" ").toLowerCase().includes(find))
      .sort((a, b) => place(a) - place(b));
    const listed = state.all ? queries : queries.slice(0, FIRST_ROWS);
    head.replaceChildren(make("tr", "", ...shown.map((c, i) => heading(c, i, c === by))));
    body.replaceChildren();
    for (const query of listed) body.append(row(query, shown));
    more.hidden = listed.length === queries.length;
    more.textContent = `Show all ${queries.length} queries`;
  }

  const names = data.systems.map((system) => system.name);
  const last = names.length - 1;
  fill("baseline", names, data.baseline);
  fill("system", names, data.baseline === last ? Math.max(0, last - 1) : last);
  fill("measure", data.measures, 0);
  section.querySelector(".controls").oninput = draw;
  more.onclick = () => { state.all = true; draw(); };
  draw();
}

document.querySelectorAll(".explorer").forEach(explore);
