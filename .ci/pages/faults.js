// What can't be read on the open page, as a list of "kind: text".
(onPaper) => {
  const faults = new Set();
  const report = (kind, text) => faults.add(`${kind}: ${text.trim().slice(0, 60)}`);
  const inside = (box, frame) =>
    box.left >= frame.left - 1 && box.right <= frame.right + 1 &&
    box.top >= frame.top - 1 && box.bottom <= frame.bottom + 1;
  const requireDistinct = (entries) => {
    const texts = [...entries].map((entry) => entry.textContent.replace(/\s+/g, " "));
    texts.filter((text, n) => texts.indexOf(text) < n).forEach((x) => report("same entry", x));
  };

  const width = document.documentElement.clientWidth;
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const text = walker.currentNode.data, parent = walker.currentNode.parentElement;
    if (!text.trim() || parent.tagName === "STYLE") continue;
    const range = document.createRange();
    range.selectNode(walker.currentNode);
    const box = range.getBoundingClientRect();
    const folded = parent.closest("summary") ? null : parent.closest("details");
    if (folded && getComputedStyle(folded, "::details-content").contentVisibility === "hidden")
      report("hidden", text);
    if (parseFloat(getComputedStyle(parent).fontSize) < 10) report("small type", text);
    // On a screen, a table's figures may scroll, but not the names of its rows.
    if (!onPaper && parent.closest(".scroll tr > :not(:first-child), .scroll caption")) continue;
    if (box.left < 0 || box.right > width) report("clipped", text);
    for (let frame = parent; frame; frame = frame.parentElement) {
      if (getComputedStyle(frame).overflowX === "visible") continue;
      frame.scrollLeft = frame.matches(".scroll") ? frame.scrollWidth : 0;
      if (!inside(range.getBoundingClientRect(), frame.getBoundingClientRect()))
        report("clipped", text);
      frame.scrollLeft = 0;
    }
  }
  for (const legend of document.querySelectorAll(".legend"))
    requireDistinct(legend.querySelectorAll(":scope > span"));
  for (const swatch of document.querySelectorAll("i"))
    if (getComputedStyle(swatch).printColorAdjust !== "exact")
      report("no colour", swatch.parentElement.textContent);

  // A plot is an SVG image, whose text can be measured once it is a part of the page.
  for (const image of document.images) {
    const bytes = Uint8Array.from(atob(image.src.split(",")[1]), (x) => x.charCodeAt(0));
    const source = new TextDecoder().decode(bytes);
    const plot = new DOMParser().parseFromString(source, "image/svg+xml").documentElement;
    plot.style.cssText = `width: ${image.width}px; height: ${image.height}px`;
    document.body.append(plot);
    const scale = image.width / plot.viewBox.baseVal.width;
    for (const text of plot.querySelectorAll("text")) {
      if (scale * parseFloat(getComputedStyle(text).fontSize) < 10)
        report("small type", text.textContent);
      if (!inside(text.getBoundingClientRect(), plot.getBoundingClientRect()))
        report("clipped", text.textContent);
    }
    requireDistinct(plot.querySelectorAll("[id^=legend] [id^=text]"));
    for (const axis of plot.querySelectorAll("[id^=matplotlib]"))
      requireDistinct(axis.querySelectorAll("[id^=ytick] [id^=text]"));
    plot.remove();
  }
  return [...faults];
}
