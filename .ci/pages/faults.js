// What can't be read on the open page, as a list of "kind: text".
(onPaper) => {
  const PAGE_HEIGHT = 980; // of US Letter, which is shorter than A4, inside the margins
  const faults = new Set();
  const report = (kind, text) => faults.add(`${kind}: ${text.trim().slice(0, 60)}`);
  const inside = (box, frame) =>
    box.left >= frame.left - 1 && box.right <= frame.right + 1 &&
    box.top >= frame.top - 1 && box.bottom <= frame.bottom + 1;
  const requireDistinct = (entries) => {
    const texts = [...entries].map((entry) => entry.textContent.replace(/\s+/g, " "));
    texts.filter((text, n) => texts.indexOf(text) < n).forEach((x) => report("same entry", x));
  };
  const boxes = (node, start, end) => {
    const range = document.createRange();
    range.setStart(node, start);
    range.setEnd(node, end);
    return [...range.getClientRects()].filter((box) => box.width);
  };
  const RIGHT_TO_LEFT = /[\p{sc=Arabic}\p{sc=Hebrew}]/u;
  const WORD = /\p{sc=Latin}+/gu;
  const outsideIsolates = (text) => {
    const rest = text.replace(/\u2068[^\u2068\u2069]*\u2069/g, "");
    return rest === text ? rest : outsideIsolates(rest);
  };

  const width = document.documentElement.clientWidth;
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const node = walker.currentNode, text = node.data, parent = node.parentElement;
    if (!text.trim() || parent.tagName === "STYLE") continue;
    const folded = parent.closest("summary") ? null : parent.closest("details");
    if (folded && getComputedStyle(folded, "::details-content").contentVisibility === "hidden")
      report("hidden", text);
    if (parseFloat(getComputedStyle(parent).fontSize) < 10) report("small type", text);
    // Nothing may need scrolling sideways: a number that is cut looks like a smaller one.
    for (const box of boxes(node, 0, text.length)) {
      if (box.left < 0 || box.right > width) report("clipped", text);
      for (let frame = parent; frame; frame = frame.parentElement) {
        const clips = getComputedStyle(frame).overflowX !== "visible";
        if (clips && !inside(box, frame.getBoundingClientRect())) report("clipped", text);
      }
    }
    for (const { 0: word, index } of text.matchAll(WORD))
      if (word.length <= 20 && new Set(boxes(node, index, index + word.length).map((x) => x.top)).size > 1)
        report("broken word", word);
    if (!parent.closest("bdi") && RIGHT_TO_LEFT.test(text))
      if (RIGHT_TO_LEFT.test(outsideIsolates([...parent.childNodes].map((x) => x.data ?? "").join(""))))
        report("not isolated", text);
    for (const { 0: found, index } of text.matchAll(/[^\s\u2069]\u2069* →/g)) {
      const [from] = boxes(node, index, index + 1);
      const [arrow] = boxes(node, index + found.length - 1, index + found.length);
      if (from && arrow && Math.abs(from.top - arrow.top) < 8 && from.left > arrow.left)
        report("backwards", text);
    }
  }

  const colours = new Map();
  for (const timeline of document.querySelectorAll(".timeline")) {
    for (const entry of timeline.querySelectorAll(".legend > span")) {
      const name = entry.textContent.split(" (")[0], colour = entry.firstChild.style.background;
      if (colour !== (colours.get(name) ?? colour)) report("colour changes", name);
      colours.set(name, colour);
    }
    for (const line of timeline.querySelectorAll("svg")) {
      const lanes = [...line.children].map((path) => path.getBBox()).sort((a, b) => a.y - b.y);
      if (lanes.some((lane, n) => n && lane.y < lanes[n - 1].y + lanes[n - 1].height))
        report("covered", line.previousElementSibling.textContent);
    }
    const axis = timeline.querySelector(".axis").previousElementSibling.textContent;
    if (!/utterance|seconds|minutes|unit/.test(axis)) report("no unit", axis);
  }
  for (const error of document.querySelectorAll(".error"))
    if (!error.querySelector(".no-reason, .effect sub, .said > [style]"))
      report("no reason", error.textContent);
  for (const legend of document.querySelectorAll(".legend"))
    requireDistinct(legend.querySelectorAll(":scope > span"));
  for (const swatch of document.querySelectorAll("i"))
    if (getComputedStyle(swatch).printColorAdjust !== "exact")
      report("no colour", swatch.parentElement.textContent);

  // A plot is an SVG image, whose text can be measured once it is a part of the page.
  const words = new Set(document.body.textContent.match(WORD));
  for (const image of document.images) {
    if (onPaper && image.height > PAGE_HEIGHT) report("sliced", image.alt);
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
      if (RIGHT_TO_LEFT.test(outsideIsolates(text.textContent)))
        report("not isolated", text.textContent);
    }
    // The labels are whole in the page's tables, so any other word among them is a part of one.
    for (const tick of plot.querySelectorAll("[id^=ytick] text"))
      for (const word of tick.textContent.replace(/\S*…/g, "").match(WORD) ?? [])
        if (!words.has(word)) report("broken word", word);
    requireDistinct(plot.querySelectorAll("[id^=legend] [id^=text]"));
    for (const axis of plot.querySelectorAll("[id^=matplotlib]"))
      requireDistinct(axis.querySelectorAll("[id^=ytick] [id^=text]"));
    plot.remove();
  }
  return [...faults];
}
