"use strict";

// Queries and documents reach the page only as text nodes, never as markup.

const byId = (id) => document.getElementById(id);
const number = (n) => n.toLocaleString("en");

let view = null;
let waiting = false;

function element(tag, text) {
  const made = document.createElement(tag);
  made.textContent = text;
  return made;
}

function showMarked(id, pieces) {
  byId(id).replaceChildren(...pieces.map((text, i) => element(i % 2 ? "mark" : "span", text)));
}

function showItem(item, previous) {
  byId("query").textContent = item.query;
  byId("changed").hidden = !previous || previous.query === item.query;
  byId("left").textContent = `${number(item.left)} left for this query`;
  showMarked("title", item.title);
  showMarked("text", item.text);
  byId("cut").hidden = !item.cut;
  const fields = item.fields.flatMap(([name, value]) => [element("dt", name), element("dd", value)]);
  byId("fields").replaceChildren(...fields);
}

function gradeButton(label, grade) {
  const button = element("button", label);
  button.prepend(element("kbd", grade));
  button.disabled = !view.item;
  button.addEventListener("click", () => act({ do: "grade", grade }));
  return button;
}

function lastStep({ last, labels }) {
  if (!last) return "Press a number to grade. Each grade is saved at once.";
  if (last.grade === null) return `Skipped until the end: ${last.title}`;
  return `Saved as ${labels[last.grade].toLowerCase() || last.grade}: ${last.title}`;
}

function show(next) {
  const previous = view?.item;
  view = next;
  document.title = `${view.key} · harness judge`;
  byId("who").textContent = `${view.key} · ${view.judge}`;
  byId("progress").textContent = `${number(view.done)} of ${number(view.total)} judged`;
  byId("bar").value = view.done / view.total;
  byId("last").textContent = lastStep(view);
  byId("grades").replaceChildren(...view.labels.map(gradeButton));
  byId("undo").disabled = !view.last;
  byId("skip").disabled = byId("need").hidden = byId("document").hidden = !view.item;
  byId("finished").hidden = Boolean(view.item);
  if (view.item) showItem(view.item, previous);
  // With the focus here, the space bar scrolls the document and presses no button.
  byId("scroller").scrollTop = 0;
  byId("scroller").focus();
}

function report(problem) {
  byId("problem").textContent = problem;
  byId("problem").hidden = !problem;
}

// The page moves on only with the reply, which the server sends once the grade is on disk.
async function ask(path, options) {
  if (waiting) return;
  waiting = true;
  try {
    const response = await fetch(path, options);
    const reply = await response.json();
    if (reply.error) return report(`Not saved: ${reply.error}`);
    show(reply);
    report(response.ok ? "" : "Not saved: this tab was behind. Here is the next pair.");
  } catch {
    report("Not saved: the server has stopped. Earlier grades are safe; run harness judge again.");
  } finally {
    waiting = false;
  }
}

function act(action) {
  if (!view || (action.do !== "undo" && !view.item)) return;
  ask("act", { method: "POST", body: JSON.stringify({ ...action, pair: view.item?.pair }) });
}

document.addEventListener("keydown", (event) => {
  if (!view || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toLowerCase();
  // By position as well: some keyboards give digits only with Shift.
  const grade = Number(/^\d$/.test(key) ? key : event.code.match(/^Digit(\d)$/)?.[1]);
  if (grade < view.labels.length) act({ do: "grade", grade });
  else if (key === "u" || key === "backspace") act({ do: "undo" });
  else if (key === "s") act({ do: "skip" });
});
byId("undo").addEventListener("click", () => act({ do: "undo" }));
byId("skip").addEventListener("click", () => act({ do: "skip" }));
ask("view");
