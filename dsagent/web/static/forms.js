// Sends forms and files without leaving the page, and puts each error beside its field.

import { $, $$, GONE, latestOnly, swap, warn } from "./regions.js";

function complain(form, { error = "", field = "" }) {
  const slots = $$(".fault", form);
  for (const slot of slots) slot.textContent = "";
  if (!error) return;
  // The form may have gone, as when another tab answered first.
  if (!form.isConnected) return alert(error);
  const slot = slots.find((each) => each.dataset.field === field) ?? slots.find((each) => !each.dataset.field);
  slot.textContent = error;
  slot.closest("details")?.setAttribute("open", "");
  slot.scrollIntoView({ block: "nearest" });
  if (field) $(`[name="${CSS.escape(field)}"]:not([type=hidden])`, form)?.focus();
}

async function post(url, body) {
  try {
    const response = await fetch(url, { method: "POST", body });
    const isJson = response.headers.get("Content-Type")?.includes("json");
    return isJson ? await response.json() : { error: await response.text() };
  } catch {
    return { error: GONE };
  }
}

async function send(form, button) {
  if (form.ariaBusy || (button?.dataset.confirm && !confirm(button.dataset.confirm))) return;
  const output = $("output", form);
  form.ariaBusy = "true";
  complain(form, {});
  output?.replaceChildren(output.dataset.busy);
  const answer = await post(form.getAttribute("action"), new URLSearchParams(new FormData(form, button)));
  if (answer.go) location.assign(answer.go);
  form.ariaBusy = null;
  if (output) output.innerHTML = answer.html ?? "";
  if (!answer.error && "clear" in form.dataset) form.reset();
  complain(form, answer);
}

const loadLatest = latestOnly();

/** A live form keeps its state in the address, and the server draws what follows from it. */
async function redraw(form) {
  const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  const url = `${form.getAttribute("action")}?${query}`;
  history.replaceState(null, "", url);
  form.classList.add("reading");
  try {
    const page = await loadLatest(url);
    if (!page) return;
    swap(page);
    form.className = $("[data-live]", page).className;
    warn("");
  } catch (error) {
    form.classList.remove("reading");
    warn(error.message);
  }
}

async function upload(input, file) {
  const form = input.form, zone = input.closest(".drop"), title = $("b", zone), before = title.textContent;
  const most = Number(input.dataset.most), key = $("[type=hidden]", zone), field = key.name;
  if (file.size > most * 1e6) {
    const error = `${file.name} is over the limit of ${most.toLocaleString("en")} MB. Use the command line for it.`;
    return complain(form, { error, field });
  }
  const url = new URL(input.dataset.to, location);
  url.searchParams.set("name", file.name);
  complain(form, {});
  title.textContent = `Reading ${file.name}…`;
  const answer = await post(url, file);
  input.value = "";
  title.textContent = answer.error ? before : file.name;
  if (answer.error) return complain(form, { error: answer.error, field });
  key.value = answer.key;
  if ("onDrop" in form.dataset) return send(form);
  if (field !== "data") return redraw(form);
  // These choices were about the columns of another file.
  for (const choice of $$("[data-region] :is(select, [type=checkbox])", form)) choice.disabled = true;
  await redraw(form);
  for (const choice of $$(":disabled", form)) choice.disabled = false;
}

document.addEventListener("submit", (event) => {
  const form = event.target, method = form.getAttribute("method");
  if (method !== "post" && !("live" in form.dataset)) return;
  event.preventDefault();
  method === "post" ? send(form, event.submitter) : redraw(form);
});

let typing;
document.addEventListener("input", ({ target }) => {
  if (target.type === "file") return target.files[0] && upload(target, target.files[0]);
  if (!target.form || !("live" in target.form.dataset)) return;
  const form = target.form;
  complain(form, {});
  clearTimeout(typing);
  typing = setTimeout(() => redraw(form), target.matches("select, [type=checkbox]") ? 0 : 300);
});

document.addEventListener("keydown", (event) => {
  const field = event.target;
  if (event.key !== "Enter" || event.isComposing) return;
  // Only its button starts a run, since that spends money.
  if (field.matches(".steps input:not([type=file])")) event.preventDefault();
  if (!field.matches("textarea")) return;
  if (event.ctrlKey || event.metaKey || (field.closest(".composer") && !event.shiftKey)) {
    event.preventDefault();
    $("[data-default]", field.closest("details, form"))?.click();
  }
});

// A file that is dropped outside the zones goes to the first. The browser would otherwise leave the page to show it.
for (const kind of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(kind, (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    const zone = event.target.closest?.(".drop") ?? $(".drop"), file = event.dataTransfer.files[0];
    for (const each of $$(".drop")) each.classList.toggle("over", each === zone && kind === "dragover");
    if (kind === "drop" && zone && file) upload($("[type=file]", zone), file);
  });
}
