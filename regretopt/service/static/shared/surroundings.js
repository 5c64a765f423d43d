// Measures what a site's page does around an embedded element: its background, its font size and its sticky header.

// Relative luminances. Dark text is readable above LIGHT, light text below DARK, and they are equally so at MIDDLE.
const [DARK, MIDDLE, LIGHT] = [0.07, 0.18, 0.7];
const PREFERS_DARK = matchMedia("(prefers-color-scheme: dark)");

// Lists an element and all that it is drawn inside, through slots and shadow roots.
function ancestors(element) {
  const parent = element.assignedSlot ?? element.parentElement ?? element.getRootNode().host;
  return parent ? [element, ...ancestors(parent)] : [element];
}

// Returns the relative luminance of CSS colours painted over one another. A canvas reads every notation.
function luminance(...colours) {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d");
  for (const colour of colours) {
    canvas.fillStyle = colour;
    canvas.fillRect(0, 0, 1, 1);
  }
  const [red, green, blue] = [...canvas.getImageData(0, 0, 1, 1).data].map((level) => (level / 255) ** 2.2);
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
}

// Returns whether the background is dark, and whether it is too mixed or too middling for text to stand on it. Most
// dark sites set no `color-scheme`, so the colours themselves are read.
function backgroundOf(host) {
  const styles = ancestors(host).map((element) => getComputedStyle(element));
  const isOpaque = ({ backgroundColor: colour }) => luminance("white", colour) === luminance("black", colour);
  const last = styles.findIndex(isOpaque);
  const layers = last < 0 ? styles : styles.slice(0, last + 1);
  const { colorScheme: schemes } = styles.at(-1);
  const isCanvasDark = schemes.includes("dark") && (!schemes.includes("light") || PREFERS_DARK.matches);
  const level = luminance(isCanvasDark ? "black" : "white", ...layers.map((style) => style.backgroundColor).reverse());
  // A picture's colour is not known, so the site's own text shows what it expects. Light text on a light canvas means
  // that a picture lies behind it, though not in an ancestor.
  const hasLightText = luminance(styles[0].color) > LIGHT;
  const hasPicture = layers.some((style) => style.backgroundImage !== "none");
  if (hasPicture || (last < 0 && hasLightText && level > LIGHT)) return { isDark: hasLightText, needsBacking: true };
  return { isDark: level < MIDDLE, needsBacking: level > DARK && level < LIGHT };
}

// Returns the zoom that undoes a root font size, such as 62.5%, that is a unit of layout and not a size for reading.
// `root` has the font size that the reader chose in the browser.
function zoomFor(root) {
  const [site, reader] = [document.documentElement, root].map((each) => parseFloat(getComputedStyle(each).fontSize));
  return site >= 0.85 * reader && site <= 1.25 * reader ? 1 : reader / site;
}

function elementsAt(tree, x, y) {
  const own = tree.elementsFromPoint(x, y).filter((each) => each.getRootNode() === tree);
  return own.flatMap((each) => [each, ...(each.shadowRoot ? elementsAt(each.shadowRoot, x, y) : [])]);
}

// Returns the top of the area that scrolls the element, and how far down from there sticky bars cover it.
function viewOf(host) {
  const around = ancestors(host);
  const scrolls = (each) => each.scrollHeight > each.clientHeight && /auto|scroll/.test(getComputedStyle(each).overflowY);
  const top = Math.max(0, around.slice(1, -2).find(scrolls)?.getBoundingClientRect().top ?? 0);
  const { left, right } = host.getBoundingClientRect();
  const isBar = (each) =>
    ["sticky", "fixed"].includes(getComputedStyle(each).position) &&
    each.getBoundingClientRect().height < innerHeight / 2 &&
    !around.includes(each) &&
    !ancestors(each).includes(host);
  const below = (y) => {
    const bars = elementsAt(document, (left + right) / 2, y + 1).filter(isBar);
    const bottom = Math.max(y, ...bars.map((each) => each.getBoundingClientRect().bottom));
    return bottom > y ? below(bottom) : y;
  };
  return { top, covered: below(top) - top };
}

// Keeps `root`, the outermost element of the host's shadow tree, suited to the page around the host.
export class Surroundings {
  #host;
  #root;
  #zoom = 1;

  constructor(host, root) {
    this.#host = host;
    this.#root = root;
  }

  // Follows the page, whose theme and size may change, until `signal` aborts.
  follow(signal) {
    const adapt = () => this.adapt();
    const changes = new MutationObserver(adapt);
    for (const element of ancestors(this.#host).slice(1)) changes.observe(element, { attributes: true });
    signal.addEventListener("abort", () => changes.disconnect());
    PREFERS_DARK.addEventListener("change", adapt, { signal });
    for (const type of ["load", "resize"]) addEventListener(type, adapt, { signal });
    addEventListener("transitionend", (event) => /color/.test(event.propertyName) && adapt(), { signal });
    addEventListener("scroll", () => this.#clearHeader(), { signal, capture: true, passive: true });
    adapt();
  }

  adapt() {
    if (!this.#host.isConnected) return;
    const { isDark, needsBacking } = backgroundOf(this.#host);
    this.#zoom = zoomFor(this.#root);
    Object.assign(this.#root.style, { colorScheme: isDark ? "dark" : "light", zoom: this.#zoom });
    this.#root.classList.toggle("backed", needsBacking);
  }

  // Scrolls the element's top into view, if it is above the view or under a header.
  reveal() {
    const { top, covered } = this.#clearHeader();
    if (this.#root.getBoundingClientRect().top < top + covered) this.#root.scrollIntoView();
  }

  #clearHeader() {
    const view = viewOf(this.#host);
    this.#root.style.setProperty("--top", `${view.covered / this.#zoom}px`);
    return view;
  }
}
