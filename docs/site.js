// Lets a keyboard and a screen reader reach what the theme offers only to a pointer.

addEventListener("DOMContentLoaded", () => {
  const all = (selector) => document.querySelectorAll(selector);
  for (const caption of all(".caption[role=heading]")) caption.ariaLevel = 2;
  for (const box of all("article pre, .table-wrapper")) {
    if (box.scrollWidth > box.clientWidth) box.tabIndex = 0;
  }
  // In a narrow window, these open the menu and the page's contents.
  for (const opener of all(".nav-overlay-icon, .toc-overlay-icon")) {
    const drawer = document.querySelector(opener.htmlFor === "__toc" ? ".toc-drawer" : ".sidebar-drawer");
    const toggle = opener.control;
    const face = opener.querySelector(".icon");
    Object.assign(face, { tabIndex: 0, role: "button", ariaLabel: toggle.ariaLabel });
    face.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      toggle.checked = true;
      drawer.querySelector("a")?.focus({ preventScroll: true });
    });
    drawer.addEventListener("keydown", ({ key }) => {
      if (key !== "Escape" || !toggle.checked) return;
      toggle.checked = false;
      face.focus();
    });
  }
});
