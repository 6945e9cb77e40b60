
// As in main.js. Each row is one run's winner, and its only setting is that run's name.
const { run, curves } = JSON.parse(document.getElementById("data").textContent);
setUpCurves(run, curves, new Links(), "run");
