
/** Names each cell in full, since long names are cut and a dense matrix shows no numbers. */
function setUpConfusion() {
  const table = document.querySelector("#confusion table");
  if (!table) return;
  const body = table.tBodies[0];
  body.addEventListener("pointermove", (event) => {
    const cell = event.target.closest("td:not(.rate)");
    if (!cell) return hideTip();
    const [row, column] = [cell.parentElement, cell.cellIndex];
    showTip(event, cell.textContent === "1" ? "1 sample" : `${cell.textContent} samples`, [
      ["actual", row.cells[0].textContent],
      ["predicted", table.tHead.rows[0].cells[column].textContent],
    ]);
  });
  body.addEventListener("pointerleave", hideTip);
}

// chart_data.cpp writes this. A row's `settings` follow `run.keys`, and a curve's `scores` follow
// `run.metrics`. What is absent or not a number is null.
const { run, classes, targets, curves } = JSON.parse(document.getElementById("data").textContent);
const links = new Links();
setUpRanking(links);
setUpClasses(classes);
setUpTargets(targets);
setUpCurves(run, curves, links);
setUpSettings(run, links);
setUpConfusion();
