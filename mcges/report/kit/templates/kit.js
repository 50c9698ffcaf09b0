// Conveniences only: a page can be read without them.
(() => {
  // Open whatever hides the part that the address names: a search, a closed section or a tab.
  function reveal(hash) {
    const target = document.getElementById(hash.slice(1));
    if (target?.closest("[data-name][hidden]")) {
      const box = target.closest("section").querySelector("[type=search]");
      box.value = "";
      search(box);
    }
    for (let part = target; part; part = part.parentElement) {
      if (part.tagName === "DETAILS") part.open = true;
      if (part.classList.contains("tab")) part.previousElementSibling.control.checked = true;
    }
    target?.scrollIntoView();
  }

  // Keep only the parts of the box's section whose names hold what is typed.
  function search(box) {
    const wanted = box.value.trim().toLowerCase();
    const section = box.closest("section");
    for (const part of section.querySelectorAll("[data-name]")) {
      part.hidden = !part.dataset.name.toLowerCase().includes(wanted);
      const fold = part.parentElement.closest("details");
      if (wanted && fold && !part.hidden) fold.open = true;
    }
    const found = section.querySelectorAll(".index a:not([hidden])").length;
    section.querySelector(".search output").value = wanted ? `${found} found` : "";
  }

  for (const box of document.querySelectorAll(".search input")) {
    box.parentElement.hidden = false;
    box.addEventListener("input", () => search(box));
  }
  // A second click on one link changes no address.
  addEventListener("click", (event) => reveal(event.target.closest("a")?.hash ?? ""));
  addEventListener("hashchange", () => reveal(location.hash));
  reveal(location.hash);
})();
