
for (const figure of document.querySelectorAll(".heat")) {
  const [select, canvas, caption] = ["select", "canvas", "p"].map((tag) => figure.querySelector(tag));
  const { unit } = figure.dataset;
  const [perCell, limit, meshColumns] = [figure.dataset.perCell, figure.dataset.limit, figure.dataset.columns].map(Number);
  const amount = (value) => `${value.toLocaleString("en")} ${unit}`;

  const draw = () => {
    const cells = select.selectedOptions[0].dataset.cells.split(" ").map(Number);
    const [least, most] = [Math.min(...cells), Math.max(...cells)];
    const columns = meshColumns || Math.min(cells.length, 2 ** Math.ceil(Math.log2(Math.sqrt(2 * cells.length))));
    // Whole pixels, since a scaled canvas loses some of the lines between its cells.
    const side = Math.max(2, Math.min(32, Math.floor(figure.clientWidth / columns)));
    canvas.width = columns * side;
    canvas.height = Math.ceil(cells.length / columns) * side;
    const context = canvas.getContext("2d");
    cells.forEach((value, cell) => {
      const shade = `hsl(215 70% ${92 - (62 * value) / most}%)`;
      context.fillStyle = value === 0 ? "#eee" : limit > 0 && value > limit ? "#c62828" : shade;
      context.fillRect((cell % columns) * side, Math.floor(cell / columns) * side, side - 1, side - 1);
    });

    const over = limit > 0 && most > limit ? " Red tiles are over their capacity." : "";
    const range = `From ${amount(least)} to ${amount(most)}; darker is more.${over}`;
    caption.textContent = range;
    canvas.onmouseleave = () => (caption.textContent = range);
    canvas.onmousemove = ({ offsetX, offsetY }) => {
      const scale = canvas.width / canvas.clientWidth / side;
      const cell = Math.floor(offsetY * scale) * columns + Math.floor(offsetX * scale);
      const first = cell * perCell;
      const tiles = perCell === 1 ? `Tile ${first}` : `The most of tiles ${first} to ${first + perCell - 1}`;
      caption.textContent = cell in cells ? `${tiles}: ${amount(cells[cell])}` : range;
    };
  };
  select.onchange = draw;
  draw();
}
