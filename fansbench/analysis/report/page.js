// The LaTeX and CSV of every table, by file name. They are unpacked before the first click, since
// Safari lets a page copy only at once.
let texts;
const packed = Uint8Array.from(atob(document.getElementById("texts").textContent), (c) => c.charCodeAt(0));
new Response(new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"))).json().then((found) => {
  texts = found;
});

function copy(text) {
  // navigator.clipboard is absent where the page is served over plain HTTP, as on a cluster.
  const put = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", put, { once: true });
  return document.execCommand("copy");
}

document.addEventListener("click", ({ target: button }) => {
  const action = button.dataset.do;
  if (!action) return;
  const figure = button.closest("figure");
  if (action === "svg") {
    const link = { href: figure.querySelector("img").src, download: `${figure.dataset.name}.svg` };
    return Object.assign(document.createElement("a"), link).click();
  }
  const text = figure ? texts[`${figure.dataset.name}.${action}`] : button.parentNode.previousElementSibling.textContent;
  button.dataset.label ??= button.textContent;
  button.textContent = copy(text) ? "Copied" : "Not copied";
  setTimeout(() => (button.textContent = button.dataset.label), 1200);
});
