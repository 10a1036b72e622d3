// What every page is built with. A string given to any of these is shown as text, never as markup.
"use strict";

const page = (() => {
  const embedded = (id) => JSON.parse(document.getElementById(id).textContent);
  const style = (name) => getComputedStyle(document.documentElement).getPropertyValue(name);

  document.title = embedded("title");
  Chart.defaults.animation = false;
  Chart.defaults.maintainAspectRatio = false;
  Chart.defaults.locale = "en-US";
  Chart.defaults.color = style("--faint");
  Chart.defaults.borderColor = style("--rule");
  Chart.defaults.scale.grid.color = style("--rule");
  Chart.defaults.font.family = "system-ui, sans-serif";
  Chart.defaults.plugins.legend.labels.boxWidth = 12;

  // Appends an element such as "p" or "div.panel.wide", holding `content`, and returns it.
  function add(parent, kind, ...content) {
    const [tag, ...classes] = kind.split(".");
    const element = document.createElement(tag);
    if (classes.length) element.className = classes.join(" ");
    element.append(...content);
    return parent.appendChild(element);
  }

  // A titled box, for a parent of class "grid".
  function panel(parent, title, wide = false) {
    const box = add(parent, wide ? "section.panel.wide" : "section.panel");
    add(box, "h3", title);
    return box;
  }

  // `config` is Chart.js's; `label` is for those who can't see it.
  function chart(parent, label, config, tall = false) {
    const canvas = add(add(parent, tall ? "div.chart.tall" : "div.chart"), "canvas");
    canvas.setAttribute("role", "img");
    canvas.setAttribute("aria-label", label);
    return new Chart(canvas, config);
  }

  // A column is [heading, row => content, classes such as "number" or "name.code"].
  function table(parent, columns, rows) {
    const element = add(add(parent, "div.scroll"), "table");
    const cell = (tag, classes) => (classes ? `${tag}.${classes}` : tag);
    const head = add(add(element, "thead"), "tr");
    for (const [heading, , classes] of columns) {
      add(head, classes === "number" ? "th.number" : "th", heading);
    }
    const body = add(element, "tbody");
    for (const row of rows) {
      const line = add(body, "tr");
      for (const [, content, classes] of columns) add(line, cell("td", classes), content(row));
    }
    return element;
  }

  const formatter = (options) => new Intl.NumberFormat("en-US", options).format;
  return {
    data: embedded("data"),
    main: document.querySelector("main"),
    // Okabe and Ito's, which most colour-blind readers can tell apart.
    colours: ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#8a8f98"],
    add,
    element: (kind, ...content) => add(document.createDocumentFragment(), kind, ...content),
    panel,
    chart,
    table,
    whole: formatter({ maximumFractionDigits: 0 }), // 1,234,567
    rounded: formatter({ maximumSignificantDigits: 3 }), // 1,230,000
    compact: formatter({ maximumSignificantDigits: 3, notation: "compact" }), // 1.23M
  };
})();
