// Not a module, so that it runs before the page is first painted.
try {
  document.documentElement.dataset.theme = localStorage.getItem("rollbook-theme") ?? "system";
} catch {
  // A browser that keeps nothing follows the system.
}
