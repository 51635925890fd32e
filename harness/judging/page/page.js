"use strict";

// Queries and documents reach the page only as text nodes, never as markup.

const byId = (id) => document.getElementById(id);
const number = (n) => n.toLocaleString("en");

const state = {
  view: null,
  waiting: false, // for the server's reply
  undos: 0, // pressed meanwhile, to send next
};

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

// Each text runs in its own direction, as Arabic does beside an English label.
const directed = (tag, ...children) => Object.assign(element(tag, ...children), { dir: "auto" });
const marked = (pieces) => pieces.map((text, i) => (i % 2 ? element("mark", text) : text));

function say(id, ...content) {
  byId(id).replaceChildren(...content);
  byId(id).hidden = !byId(id).textContent;
}

const shortField = ({ name, value }) =>
  directed("div", element("dt", name), directed("dd", ...marked(value)));

function foldedField({ name, value }) {
  const start = directed("span", value.join("").slice(0, 200));
  const summary = element("summary", directed("b", name), start);
  const field = element("details", summary, directed("p", ...marked(value)));
  // A field that was opened stays open for the next documents.
  field.dataset.name = name;
  field.open = [...byId("folded").children].some((old) => old.open && old.dataset.name === name);
  return field;
}

function showItem(item, previous) {
  say("query", item.query);
  say("guidance", ...item.guidance.map((text) => directed("p", text)));
  byId("changed").hidden = !previous || previous.query === item.query;
  say("left", `${number(item.left)} left for this query`);
  say("title", ...marked(item.title));
  say("text", ...marked(item.text));
  say("fields", ...item.fields.filter((field) => !field.folded).map(shortField));
  say("folded", ...item.fields.filter((field) => field.folded).map(foldedField));
  byId("cut").hidden = !item.cut;
  // A new element, so that the last document's picture is gone while this one loads.
  const picture = item.image && Object.assign(new Image(), { src: item.image, alt: "No picture" });
  byId("picture").replaceChildren(picture ?? "");
}

function showEnd({ unreadable }) {
  const pairs = unreadable === 1 ? "1 pair stays" : `${number(unreadable)} pairs stay`;
  say("end", unreadable ? `${pairs} open` : "Nothing is left to judge");
  byId("lacking").hidden = !unreadable;
}

function gradeButton(label, grade) {
  const button = element("button", element("kbd", grade), label);
  button.disabled = !state.view.item;
  // The second click of a double click would grade a pair that nobody has seen.
  button.onclick = (event) => event.detail < 2 && act({ do: "grade", grade });
  return button;
}

function described({ grade, title }) {
  const label = state.view.labels[grade]?.toLowerCase() || grade;
  return [grade === null ? "Skipped until the end: " : `Saved as ${label}: `, element("bdi", title)];
}

function show(view) {
  const previous = state.view?.item;
  state.view = view;
  document.title = `${view.key} · harness judge`;
  say("who", `${view.key} · ${view.judge}`);
  say("progress", `${number(view.done)} of ${number(view.total)} judged`);
  byId("bar").value = view.done / view.total;
  say("last", ...(view.last ? described(view.last) : ["Each grade is saved at once."]));
  byId("grades").replaceChildren(...view.labels.map(gradeButton));
  byId("undo").disabled = !view.last;
  byId("skip").disabled = byId("need").hidden = byId("document").hidden = !view.item;
  byId("finished").hidden = Boolean(view.item);
  if (view.item) showItem(view.item, previous);
  else showEnd(view);
  // With the focus here, the space bar scrolls the document and presses no button.
  byId("scroller").scrollTop = 0;
  byId("scroller").focus();
}

async function ask(path, options) {
  try {
    return await (await fetch(path, options)).json();
  } catch {
    const again = state.view ? `again as ${state.view.judge}` : "again";
    return { error: `the server has stopped. Earlier grades are safe; run harness judge ${again}` };
  }
}

// The page moves on only with the reply, which the server sends once the grade is on disk.
async function send(action) {
  const { item, last } = state.view;
  const body = JSON.stringify({ ...action, pair: item?.pair, step: last?.step });
  state.waiting = true;
  byId("waiting").hidden = false;
  const { view, error } = await ask("act", { method: "POST", body });
  state.waiting = false;
  byId("waiting").hidden = true;
  if (view) show(view);
  if (error) say("problem", `Not ${action.do === "undo" ? "undone" : "saved"}: ${error}.`);
  else if (action.do === "undo") say("last", "Undone: ", element("bdi", last.title));
  return !error;
}

async function act(action) {
  if (state.waiting && action.do === "undo") return (state.undos += 1);
  if (state.waiting) return say("problem", "A key was not counted: the page was still waiting.");
  if (!state.view?.[action.do === "undo" ? "last" : "item"]) return;
  say("problem");
  let fine = await send(action);
  for (; fine && state.undos && state.view.last; state.undos--) fine = await send({ do: "undo" });
  state.undos = 0;
}

// By position where the layout has no such character, as in Russian, or for digits in French.
function meaning({ key, code }) {
  if (/^([a-z0-9]|Backspace)$/i.test(key)) return key.toLowerCase();
  return code.match(/^(?:Digit|Key)(.)$/)?.[1].toLowerCase();
}

document.addEventListener("keydown", (event) => {
  if (!state.view || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = meaning(event);
  if (Number(key) < state.view.labels.length) act({ do: "grade", grade: Number(key) });
  else if (key === "u" || key === "backspace") act({ do: "undo" });
  else if (key === "s") act({ do: "skip" });
});
byId("undo").onclick = () => act({ do: "undo" });
byId("skip").onclick = (event) => event.detail < 2 && act({ do: "skip" });

// With nothing on screen, keep looking: someone may add pairs.
async function look() {
  if (state.view?.item || state.waiting) return;
  const { view, error } = await ask("view");
  if (!state.view) say("problem", error ?? "");
  const news = view && JSON.stringify(view) !== JSON.stringify(state.view);
  if (news && !state.view?.item && !state.waiting) show(view);
}
look();
setInterval(look, 2000);
