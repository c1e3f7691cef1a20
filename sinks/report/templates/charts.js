// Draws the charts of the report and the explorer with plotly.js. charts.py says what they show.
"use strict";

const Charts = (() => {
  const FONT = '"Segoe UI", Roboto, Arial, "Liberation Sans", "Noto Sans CJK SC", sans-serif';
  // A saved picture is light, whatever the screen is.
  const LIGHT = {
    paper: "#ffffff", ink: "#1b1f24", muted: "#59626d", rule: "#dde1e6",
    explicit: "#0072b2", implicit: "#c85a00",
  };
  const SYMBOLS = { explicit: "circle", implicit: "square", gap: "diamond" };

  // plotly.js reads tags and placeholders in any text, and names can come from posts.
  const plain = (text) => text.replace(/[&<>%]/g, (sign) => `&#${sign.charCodeAt(0)};`);
  const signed = (value) => (value < 0 ? "−" : "+") + Math.abs(value).toFixed(2);
  const capital = (text) => text[0].toUpperCase() + text.slice(1);

  function onScreen() {
    const style = getComputedStyle(document.documentElement);
    const value = (name) => style.getPropertyValue(`--${name}`).trim();
    return Object.fromEntries(Object.keys(LIGHT).map((name) => [name, value(name)]));
  }

  function describe(point, kind) {
    const figure = point.value === null ? "too little data"
      : `${signed(point.value)} (${signed(point.low)} to ${signed(point.high)})`;
    const count = `${point.n.toLocaleString("en")} statements`;
    return `${capital(kind)}, ${point.name}<br>${figure}<br>${count}`;
  }

  function lines({ kind, points, runs }, colours, width) {
    const colour = colours[kind];
    const joined = runs.filter((run) => run.length > 1).map((run) => run.map((at) => points[at]));
    const along = (outline) => joined.flatMap((run) => [...outline(run), null]);
    const both = (upper, lower) => (run) => [...run.map(upper), ...run.map(lower).reverse()];
    const lone = new Set(runs.filter((run) => run.length === 1).map(([at]) => points[at]));
    const known = points.filter((point) => point.value !== null);
    const quiet = { mode: "lines", hoverinfo: "skip", showlegend: false, legendgroup: kind };
    const opening = (own) => ({
      x: own.map((point) => point.x), customdata: own.map((point) => point.href),
      hovertext: own.map((point) => describe(point, kind)), hoverinfo: "text", legendgroup: kind,
    });
    return [
      {
        ...quiet, x: along(both((it) => it.x, (it) => it.x)),
        y: along(both((it) => it.high, (it) => it.low)),
        fill: "toself", fillcolor: `${colour}2e`, line: { width: 0 },
      },
      {
        ...quiet, x: along((run) => run.map((it) => it.x)),
        y: along((run) => run.map((it) => it.value)), line: { color: colour, width: 1.8 },
      },
      {
        ...quiet, x: [...lone].flatMap((it) => [it.x, it.x, null]),
        y: [...lone].flatMap((it) => [it.low, it.high, null]),
        line: { color: `${colour}55`, width: 3 },
      },
      {
        ...opening(known), y: known.map((point) => point.value), mode: "markers", name: capital(kind),
        marker: {
          color: colour, symbol: SYMBOLS[kind], line: { width: 0 }, opacity: 1,
          size: Math.max(3, Math.min(7, width / points.length / 1.6)),
        },
      },
      {
        ...opening(points), y: points.map((point) => point.n), type: "bar", yaxis: "y2",
        marker: { color: `${colour}77` }, showlegend: false,
      },
    ];
  }

  function timeline(chart, colours, width) {
    const rule = (x0, x1, y0, y1, line, more) => ({ type: "line", x0, x1, y0, y1, line, ...more });
    const marks = chart.shifts.flatMap(({ kind, days: [from, start, end], levels }) => [
      rule(start, start, 0, 1, { color: colours.ink, width: 1, dash: "dot" }, { yref: "y domain" }),
      ...(kind === "gap" ? [] : [[from, start], [start, end]]).map(([x0, x1], side) =>
        rule(x0, x1, levels[side], levels[side], { color: colours[kind], width: 1.5, dash: "dash" })),
    ]);
    const gaps = chart.gaps.map(([x0, x1]) => ({
      type: "rect", x0, x1, y0: 0, y1: 1, yref: "paper", layer: "below",
      fillcolor: `${colours.muted}33`, line: { color: `${colours.muted}55`, width: 1 },
    }));
    const flags = {
      x: chart.shifts.map((it) => it.days[1]), y: chart.shifts.map((it) => +(it.kind !== "gap")),
      text: chart.shifts.map((it) => String(it.number)), customdata: chart.shifts.map((it) => it.href),
      hovertext: chart.shifts.map((it) =>
        `Shift from ${it.days[1]}<br>${capital(it.kind)}: ${it.levels.map(signed).join(" to ")}`),
      yaxis: "y3", mode: "markers+text", hoverinfo: "text", showlegend: false, cliponaxis: false,
      marker: { size: 19, color: colours.ink }, textfont: { color: colours.paper, weight: 700 },
    };
    const pole = (text, y) => ({
      text: plain(text), xref: "paper", yref: "y domain", x: 0, y, xanchor: "left", showarrow: false,
      yanchor: y ? "bottom" : "top", yshift: y ? 10 : 0, font: { size: 12 },
    });
    const axis = { fixedrange: true, gridcolor: colours.rule };
    return {
      data: [...chart.series.flatMap((series) => lines(series, colours, width)), flags],
      layout: {
        margin: { l: 44, r: 8, t: 36, b: 28 }, barmode: "stack", bargap: 0.15,
        xaxis: {
          ...axis, type: "date", range: chart.days, anchor: "y2", showgrid: false,
          ticks: "outside", tickcolor: colours.rule, nticks: Math.max(4, Math.floor(width / 110)),
          tickangle: 0, automargin: true,
        },
        yaxis: {
          ...axis, domain: [0.24, 1], rangemode: "tozero", zerolinecolor: colours.muted,
          tickformat: "+~f", labelalias: { "+0": "0" },
        },
        yaxis2: { ...axis, domain: [0, 0.13], showgrid: false, nticks: 3, tickformat: "~s" },
        yaxis3: { overlaying: "y", range: [0, 1], visible: false, fixedrange: true },
        shapes: [...gaps, ...marks],
        annotations: [pole(`↓ ${chart.poles[0]}`, 0), pole(`↑ ${chart.poles[1]}`, 1),
          { ...pole("statements", 1), yref: "y2 domain", x: 1, xanchor: "right", yshift: 0 }],
      },
    };
  }

  function forest(chart, colours) {
    const points = chart.rows.flatMap((row, place) => row.points.map((point, at, all) =>
      ({ ...point, y: place + (at - (all.length - 1) / 2) * 0.6 / all.length })));
    const name = (point) => capital(point.kind) + (point.corrected ? ", corrected" : "");
    const data = [...Map.groupBy(points, name)].map(([name, own]) => ({
      name, mode: "markers", x: own.map((it) => it.value), y: own.map((it) => it.y),
      marker: {
        color: colours[own[0].kind], size: 9,
        symbol: SYMBOLS[own[0].kind] + (own[0].corrected ? "-open" : ""),
      },
      error_x: {
        array: own.map((it) => it.high - it.value), arrayminus: own.map((it) => it.value - it.low),
        symmetric: false, width: 0, color: colours[own[0].kind],
      },
    }));
    return {
      data,
      layout: {
        height: 170 + 34 * chart.rows.length, margin: { r: 24, b: 60 },
        xaxis: {
          rangemode: "tozero", gridcolor: colours.rule, zerolinecolor: colours.muted,
          title: { text: plain(`← ${chart.poles[0]}   ·   ${chart.poles[1]} →`) },
        },
        yaxis: {
          tickvals: chart.rows.map((_, place) => place), range: [chart.rows.length - 0.5, -0.5],
          ticktext: chart.rows.map((row) => plain(row.name)), automargin: true, zeroline: false,
          showgrid: false, ticklabelstandoff: 8, tickfont: { color: colours.ink },
        },
      },
    };
  }

  // Names for the labelled points. Each takes the first place around its point that is free.
  function names(points, onScreen, colours) {
    const taken = [];
    const places = [[0, -1], [0, 1], [1, 0], [-1, 0], [1, -1.8], [-1, 1.8], [-1, -1.8], [1, 1.8]];
    return points.flatMap((point) => {
      const [x, y] = onScreen(point);
      const half = 3.3 * point.name.replace(/[^\0-\u2e7f]/g, "  ").length + 3;
      const shift = places.map(([across, down]) => [across * (half + 12), down * 17]).find(([dx, dy]) =>
        taken.every((it) => Math.abs(it.x - x - dx) > it.half + half || Math.abs(it.y - y - dy) > 13));
      if (!shift) return [];
      taken.push({ x: x + shift[0], y: y + shift[1], half });
      return [{
        text: plain(point.name), x: point.across, y: point.y, ax: shift[0], ay: shift[1],
        arrowhead: 0, arrowwidth: 0.8, arrowcolor: colours.ink, standoff: 3, borderpad: 0,
        bgcolor: `${colours.paper}aa`,
        font: { color: colours.ink },
      }];
    });
  }

  function scatter(chart, colours, width) {
    const height = 620;
    const points = chart.points.map((it) => ({ ...it, across: chart.by_volume ? Math.log10(it.x) : it.x }));
    const ends = (values, room) => [Math.min(...values) - room, Math.max(...values) + room];
    const xs = chart.by_volume ? ends(points.map((it) => it.across), 0.25) : [-1.1, 1.1];
    const ys = chart.by_volume ? ends([...points.map((it) => it.y), ...chart.levels], 0.1) : [-1.1, 1.1];
    const onScreen = (it) => [
      (it.across - xs[0]) / (xs[1] - xs[0]) * (width - 84), (ys[1] - it.y) / (ys[1] - ys[0]) * (height - 96),
    ];
    const data = [false, true].map((significant) => {
      const own = points.filter((it) => it.significant === significant);
      return {
        name: significant ? "Significant" : "Unclear", mode: "markers", hoverinfo: "text",
        x: own.map((it) => it.x), y: own.map((it) => it.y), customdata: own.map((it) => it.href),
        hovertext: own.map((it) =>
          `${plain(it.name)}<br>${plain(chart.axes[1])}: ${signed(it.y)}<br>${plain(chart.axes[0])}: ${
            chart.by_volume ? it.x.toLocaleString("en") : signed(it.x)}`),
        marker: significant ? {
          color: own.map((it) => colours.explicit + (it.labelled ? "" : "66")), size: 7, line: { width: 0 },
        }
          : { color: colours.muted, size: 6, symbol: "circle-open" },
      };
    });
    const line = { type: "line", layer: "below", line: { color: colours.muted, width: 1, dash: "dash" } };
    const axis = (text, range) => ({
      title: { text: plain(text) }, range, fixedrange: true, gridcolor: colours.rule, zeroline: false,
    });
    return {
      data,
      layout: {
        height, margin: { l: 60, r: 24, t: 36, b: 60 },
        xaxis: { ...axis(chart.axes[0], xs), ...(chart.by_volume && { type: "log", dtick: "D2", minorloglabels: "complete" }) },
        yaxis: axis(chart.axes[1], ys),
        shapes: chart.by_volume ? chart.levels.map((y) => ({ ...line, xref: "paper", x0: 0, x1: 1, y0: y, y1: y }))
          : [{ ...line, x0: -1, x1: 1, y0: -1, y1: 1 }],
        annotations: names(points.filter((it) => it.labelled), onScreen, colours),
      },
    };
  }

  function figure(chart, colours, width) {
    const { data, layout } = { timeline, forest, scatter }[chart.type](chart, colours, width);
    const above = 1 + 10 / (layout.height ?? 330);
    return {
      data,
      layout: {
        font: { family: FONT, size: 12, color: colours.muted }, hovermode: "closest", dragmode: false,
        paper_bgcolor: colours.paper, plot_bgcolor: colours.paper, showlegend: true, uirevision: 1,
        legend: { orientation: "h", x: 1, xanchor: "right", y: above, yanchor: "bottom" },
        hoverlabel: { bgcolor: colours.paper, bordercolor: colours.muted, font: { color: colours.ink } },
        ...layout,
      },
    };
  }

  async function draw(element, colours = onScreen()) {
    const isNew = !element.on;
    const own = figure(JSON.parse(element.dataset.chart), colours, element.clientWidth);
    await Plotly.react(element, { ...own, config: { displayModeBar: false, responsive: true } });
    if (isNew) {
      const link = (event) => event.points[0].customdata;
      element.on("plotly_click", (event) => link(event) && location.assign(link(event)));
      element.on("plotly_hover", (event) => element.classList.toggle("opens", !!link(event)));
      element.on("plotly_unhover", () => element.classList.remove("opens"));
    }
  }

  function save(element, format) {
    const chart = JSON.parse(element.dataset.chart);
    const { data, layout } = figure(chart, LIGHT, 1000);
    const loading = document.querySelector("#loading, #partial") ? ". Incomplete: not all posts were in" : "";
    layout.margin = { ...layout.margin, t: 124, r: 24 };
    layout.title = {
      text: plain(chart.title), x: 0.015, xanchor: "left", y: 1, yanchor: "top", pad: { t: 20 },
      font: { size: 20, color: LIGHT.ink, weight: 700 },
      subtitle: { text: plain(chart.note + loading), font: { size: 13, color: LIGHT.muted } },
    };
    const filename = chart.title.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-").replace(/-$/, "");
    const size = { width: 1000, height: layout.height ?? 540, scale: format === "png" ? 2 : 1 };
    return Plotly.downloadImage({ data, layout }, { format, filename, ...size });
  }

  const every = () => [...document.querySelectorAll(".chart:not(.unseen)")];
  // A long report draws each chart when it comes near.
  const nearing = new IntersectionObserver((entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      nearing.unobserve(target);
      draw(target);
    }
  }, { rootMargin: "12000px" });
  const show = () => every().forEach((element) => nearing.observe(element));

  document.addEventListener("click", ({ target }) => {
    if (target.dataset.save) save(target.parentElement.previousElementSibling, target.dataset.save);
  });
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", show);
  addEventListener("beforeprint", () => every().forEach((element) => draw(element, LIGHT)));
  addEventListener("afterprint", show);
  show();
  return { show };
})();
