// The report's plots. Labels keep their size for any number of classes, and a large plot scrolls.
"use strict";

/** The size of a heatmap cell and the height of a dendrogram row, in pixels, as in report.css. */
const CELL_SIZE = 22;
const HEATMAP_RGB = [48, 128, 226];
const LEGEND_PERCENTAGES = [1, 10, 25, 50, 100];
const CHART_HEIGHT = 230;
const CHART_MARGINS = { top: 12, right: 16, bottom: 44, left: 14 };
const TICK_GAP = 6;
const TICK_CHARACTER_WIDTH = 7.5;
const MIN_X_TICK_SPACING = 80;
const MAX_Y_INTERVALS = 5;
const MAX_MARKED_POINTS = 64;
const CELL_STEPS_BY_KEY = {
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
};

function createSvgElement(tagName, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tagName);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  setChildren(element, ...children);
  return element;
}

function clampIndex(index, length) {
  return Math.max(0, Math.min(index, length - 1));
}

/** Create an axis label from a class's name, in bold, and its example words. */
function renderAxisLabel([name, ...words]) {
  return [
    createElement("b", {}, renderIsolated(name)),
    words.map((word) => [" ", renderIsolated(word)]),
  ];
}

/**
 * Let the pointer and the arrow keys select a cell of a plot.
 *
 * @param {Element} area
 * @param {number[]} shape The numbers of rows and columns.
 * @param {function} locateCell Returns [row, column] for (x, y), in pixels within `area`.
 * @param {function} onSelect Gets (row, column), and may return an element to scroll into view.
 */
function enableCellSelection(area, [nRows, nColumns], locateCell, onSelect) {
  let row = 0;
  let column = 0;
  const selectCell = (newRow, newColumn) => {
    row = clampIndex(newRow, nRows);
    column = clampIndex(newColumn, nColumns);
    return onSelect(row, column);
  };
  const handlePointer = (event) => {
    const { left, top } = area.getBoundingClientRect();
    selectCell(...locateCell(event.clientX - left, event.clientY - top));
  };
  area.tabIndex = 0;
  area.onpointermove = handlePointer;
  area.onpointerdown = handlePointer;
  area.onkeydown = (event) => {
    const step = CELL_STEPS_BY_KEY[event.key];
    if (!step) return;
    event.preventDefault();
    const selectedElement = selectCell(row + step[0], column + step[1]);
    selectedElement?.scrollIntoView({ block: "nearest", inline: "nearest" });
  };
}

/** Append `plot` to `figure` in a scroll container, with a notice whenever it overflows. */
function appendScrollablePlot(figure, plot) {
  const container = createElement("div.scroll-container", {}, plot);
  const notice = createElement(
    "p.muted.scroll-hint",
    {},
    "Scroll inside the plot to see the rest.",
  );
  figure.append(notice, container);
  new ResizeObserver(() => {
    notice.hidden =
      container.scrollWidth <= container.clientWidth &&
      container.scrollHeight <= container.clientHeight;
  }).observe(container);
}

/** Return the opacity for a `fraction` of a row. The square root makes small fractions visible. */
function computeOpacity(fraction) {
  return Math.sqrt(fraction);
}

function renderColorLegend() {
  const entries = LEGEND_PERCENTAGES.map((percentage) => {
    const swatch = createElement("i");
    swatch.style.opacity = computeOpacity(percentage / 100);
    return createElement("span", {}, swatch, `${percentage}%`);
  });
  return createElement("p.muted.color-legend", {}, "Share of the row:", entries);
}

/**
 * Draw a row-normalized heatmap in `figure`.
 *
 * @param {object} table The result of `_encode_table` in report.py.
 * @param {string} separator The text between the selected cell's row label and column label.
 */
function drawHeatmap(figure, table, separator) {
  const { rowLabels, columnLabels } = table;
  const nRows = rowLabels.length;
  const nColumns = columnLabels.length;
  const cellIndices = decodeArray(table.cellIndices);
  const counts = decodeArray(table.counts);
  const getRow = (cellIndex) => Math.floor(cellIndex / nColumns);
  const rowTotals = rowLabels.map(() => 0);
  for (const [index, cellIndex] of cellIndices.entries())
    rowTotals[getRow(cellIndex)] += counts[index];

  // The canvas has one pixel for each cell, and CSS scales it.
  const image = new ImageData(nColumns, nRows);
  for (const [index, cellIndex] of cellIndices.entries()) {
    const opacity = computeOpacity(counts[index] / rowTotals[getRow(cellIndex)]);
    image.data.set([...HEATMAP_RGB, 255 * opacity], 4 * cellIndex);
  }
  const canvas = createElement("canvas", { width: nColumns, height: nRows });
  canvas.getContext("2d").putImageData(image, 0, 0);
  const cursor = createElement("div.cursor", { hidden: "" });
  const title = figure.querySelector("h3").textContent;
  const area = createElement(
    "div.heatmap-cells",
    { role: "img", "aria-label": title },
    canvas,
    cursor,
  );
  area.style.width = `${CELL_SIZE * nColumns}px`;
  area.style.height = `${CELL_SIZE * nRows}px`;
  const renderHeader = (label) =>
    createElement("div", { title: label.join(" ") }, renderAxisLabel(label));
  const rowHeaders = rowLabels.map(renderHeader);
  const columnHeaders = columnLabels.map(renderHeader);

  const locateCell = (x, y) => [Math.floor(y / CELL_SIZE), Math.floor(x / CELL_SIZE)];
  enableCellSelection(area, [nRows, nColumns], locateCell, (row, column) => {
    const cellIndex = row * nColumns + column;
    const index = findUpperBound(cellIndices, cellIndex) - 1;
    const count = cellIndices[index] === cellIndex ? counts[index] : 0;
    const percentage = (100 * count) / (rowTotals[row] || 1);
    setChildren(
      figure.querySelector("output"),
      renderAxisLabel(rowLabels[row]),
      separator,
      renderAxisLabel(columnLabels[column]),
      `: ${formatCount(count, "time")}, ${percentage.toFixed(1)}% of the row`,
    );
    for (const header of figure.querySelectorAll(".highlighted"))
      header.classList.remove("highlighted");
    rowHeaders[row].classList.add("highlighted");
    columnHeaders[column].classList.add("highlighted");
    cursor.style.left = `${CELL_SIZE * column}px`;
    cursor.style.top = `${CELL_SIZE * row}px`;
    cursor.hidden = false;
    return cursor;
  });
  appendScrollablePlot(
    figure,
    createElement(
      "div.heatmap",
      {},
      createElement("div.heatmap-corner"),
      createElement("div.column-labels", {}, columnHeaders),
      createElement("div.row-labels", {}, rowHeaders),
      area,
    ),
  );
  figure.append(renderColorLegend());
}

/**
 * Draw the dendrogram of the classes in `figure`.
 *
 * @param {object} tree `leaves` has each row's class, and `words` each class's example words. An
 *   element of `merges` is [distance, distance1, row1, distance2, row2], for its two children.
 * @param {string[]} tagNames
 */
function drawDendrogram(figure, { leaves, merges, words }, tagNames) {
  const maxDistance = Math.max(1e-9, ...merges.map(([distance]) => distance));
  // The x coordinates are percentages of the width, with a margin of 1 on each side.
  const scaleX = (distance) => 99 - (98 * distance) / maxDistance;
  const scaleY = (row) => CELL_SIZE * (row + 0.5);
  const formatPath = ([distance, distance1, row1, distance2, row2]) =>
    `M${scaleX(distance1)} ${scaleY(row1)}` +
    `H${scaleX(distance)}V${scaleY(row2)}H${scaleX(distance2)}`;
  const height = CELL_SIZE * leaves.length;
  const highlight = createSvgElement("path", { class: "highlighted" });
  const drawing = createSvgElement(
    "svg",
    { viewBox: `0 0 100 ${height}`, height, preserveAspectRatio: "none" },
    createSvgElement("path", { d: merges.map(formatPath).join("") }),
    highlight,
  );
  const rowHeaders = leaves.map((label) =>
    createElement(
      "div",
      {},
      renderChip(tagNames[label], label),
      words[label].map((word) => [" ", renderIsolated(word)]),
    ),
  );
  const area = createElement(
    "div.tree",
    {},
    drawing,
    createElement("div.row-labels", {}, rowHeaders),
  );

  const locateCell = (_, y) => [Math.floor(y / CELL_SIZE), 0];
  enableCellSelection(area, [leaves.length, 1], locateCell, (row) => {
    const label = leaves[row];
    const firstMerge = merges.find(
      ([, distance1, row1, distance2, row2]) =>
        (distance1 === 0 && row1 === row) || (distance2 === 0 && row2 === row),
    );
    highlight.setAttribute("d", firstMerge ? formatPath(firstMerge) : "");
    setChildren(
      figure.querySelector("output"),
      renderAxisLabel([tagNames[label], ...words[label]]),
      firstMerge &&
        `: first merges at distance ${firstMerge[0].toPrecision(3)}, ` +
          `of ${maxDistance.toPrecision(3)}`,
    );
    return rowHeaders[row];
  });
  appendScrollablePlot(figure, area);
}

/** Return round ticks from `min` to `max`, with at most `maxIntervals` of at least `minStep`. */
function computeTicks(min, max, maxIntervals, minStep) {
  const targetStep = Math.max((max - min) / maxIntervals, minStep) || 1;
  const magnitude = 10 ** Math.floor(Math.log10(targetStep));
  const step = magnitude * [1, 2, 5, 10].find((factor) => factor * magnitude >= targetStep);
  const ticks = [];
  for (let multiple = Math.ceil(min / step); multiple * step <= max; multiple++) {
    ticks.push(Number((multiple * step).toPrecision(12)));
  }
  return ticks.length ? ticks : [min];
}

/** Return the ticks, their labels and the pixel scale of a y axis that spans `values`. */
function buildYAxis(values, isLogScale) {
  const transformValue = isLogScale ? Math.log10 : (value) => value;
  let min = transformValue(values.reduce((first, second) => Math.min(first, second)));
  let max = transformValue(values.reduce((first, second) => Math.max(first, second)));
  if (isLogScale) {
    min = Math.floor(min);
    max = Math.ceil(max);
  }
  const ticks = computeTicks(min, max, MAX_Y_INTERVALS, isLogScale ? 1 : 0).map((tick) =>
    isLogScale ? 10 ** tick : tick,
  );
  const baseline = CHART_HEIGHT - CHART_MARGINS.bottom;
  const scaleY = (value) =>
    baseline - ((baseline - CHART_MARGINS.top) * (transformValue(value) - min)) / (max - min || 1);
  return { ticks, tickLabels: ticks.map(formatNumber), scaleY };
}

/**
 * Append a line chart to `container`, and redraw it whenever its width changes.
 *
 * @param {Element} output Shows the description of the selected point.
 * @param {object} chart
 * @param {number[]} chart.xValues
 * @param {number[][]} chart.series The y values of each line.
 * @param {string} chart.xLabel
 * @param {boolean} [chart.isLogScale]
 * @param {function} chart.describePoint Returns the description for an index of `xValues`.
 */
function drawLineChart(container, output, { xValues, series, xLabel, isLogScale, describePoint }) {
  const { ticks, tickLabels, scaleY } = buildYAxis(series.flat(), isLogScale);
  const axisX =
    CHART_MARGINS.left +
    TICK_CHARACTER_WIDTH * Math.max(...tickLabels.map((label) => label.length));
  const minX = xValues[0];
  const maxX = xValues.at(-1);
  const area = container.appendChild(createElement("div.chart"));
  const crosshair = createSvgElement("path");
  let width = 0;
  const scaleX = (value) => {
    const left = axisX + TICK_GAP;
    return left + ((width - left - CHART_MARGINS.right) * (value - minX)) / (maxX - minX || 1);
  };
  const renderText = (x, y, anchor, content) =>
    createSvgElement("text", { x, y, "text-anchor": anchor }, content);
  const renderSeries = (yValues, seriesIndex) => {
    const points = yValues.map((value, index) => [scaleX(xValues[index]), scaleY(value)]);
    return createSvgElement(
      "g",
      { class: `series${seriesIndex}` },
      createSvgElement("polyline", { points: points.join(" ") }),
      points.length <= MAX_MARKED_POINTS &&
        points.map(([cx, cy]) => createSvgElement("circle", { cx, cy, r: 2.5 })),
    );
  };

  new ResizeObserver(() => {
    width = area.clientWidth;
    crosshair.removeAttribute("d");
    const yAxis = ticks.map((tick, index) => [
      createSvgElement("path", { class: "grid", d: `M${axisX} ${scaleY(tick)}H${width}` }),
      renderText(axisX - TICK_GAP, scaleY(tick) + 4, "end", tickLabels[index]),
    ]);
    const xAxis = computeTicks(minX, maxX, width / MIN_X_TICK_SPACING, 1).map((tick) =>
      renderText(scaleX(tick), CHART_HEIGHT - 24, "middle", formatNumber(tick)),
    );
    const xTitle = renderText((axisX + width) / 2, CHART_HEIGHT - 5, "middle", xLabel);
    setChildren(
      area,
      createSvgElement(
        "svg",
        { width, height: CHART_HEIGHT },
        yAxis,
        xAxis,
        xTitle,
        series.map(renderSeries),
        crosshair,
      ),
    );
  }).observe(area);

  const locateCell = (x) => {
    const distances = xValues.map((value) => Math.abs(scaleX(value) - x));
    const minDistance = distances.reduce((first, second) => Math.min(first, second));
    return [0, distances.indexOf(minDistance)];
  };
  enableCellSelection(area, [1, xValues.length], locateCell, (_, index) => {
    crosshair.setAttribute("d", `M${scaleX(xValues[index])} 6V${CHART_HEIGHT - 40}`);
    setChildren(output, describePoint(index));
  });
}

/** Draw token counts by rank. `predicted` and `gold` have [name, count] pairs, largest first. */
function drawSizes(figure, { predicted, gold }) {
  const describeEntry = (prefix, entry) =>
    entry && [
      "; ",
      prefix,
      createElement("b", {}, renderIsolated(entry[0])),
      `, ${formatCount(entry[1], "token")}`,
    ];
  drawLineChart(figure, figure.querySelector("output"), {
    xValues: Array.from(
      { length: Math.max(predicted.length, gold.length) },
      (_, index) => index + 1,
    ),
    series: [predicted, gold].map((entries) => entries.map(([, count]) => count)),
    xLabel: "rank",
    isLogScale: true,
    describePoint: (index) => [
      `Rank ${index + 1}`,
      describeEntry("class ", predicted[index]),
      describeEntry("gold tag ", gold[index]),
    ],
  });
}

/** Draw the training objective, with a panel for each stage of the fit. */
function drawTrace({ stepName, metricName, stages }) {
  for (const [title, steps, values] of stages) {
    const panel = getElement("stages").appendChild(
      createElement("div", {}, createElement("p.muted", {}, title)),
    );
    drawLineChart(panel, getElement("trace").querySelector("output"), {
      xValues: steps,
      series: [values],
      xLabel: stepName,
      describePoint: (index) =>
        `After ${stepName} ${steps[index]}, the ${metricName} is ${formatNumber(values[index])}`,
    });
  }
}

/** Draw the result of `_encode_plots` in report.py. Only gold tags give `confusion` and `sizes`. */
function drawPlots({ tree, transitions, confusion, sizes, trace }, tagNames) {
  drawDendrogram(getElement("tree"), tree, tagNames);
  drawHeatmap(getElement("transitions"), transitions, ", then ");
  if (confusion) {
    drawHeatmap(getElement("confusion"), confusion, ", with the gold tag ");
    drawSizes(getElement("sizes"), sizes);
  }
  drawTrace(trace);
}
