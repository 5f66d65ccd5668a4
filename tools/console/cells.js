// Draws nodes. Each class has a shape, so the map reads without colour.

/** @typedef {import('./colouring.js').NodeClass} NodeClass */

/** Paths in a square of 10. @type {Record<string, string>} */
const outlines = {
  square: 'M0 0h10v10H0z',
  disc: 'M0 5a5 5 0 1 0 10 0a5 5 0 1 0-10 0',
  ring: 'M0 0h10v10H0zM1.6 1.6v6.8h6.8V1.6z',
  dot: 'M3.6 3.6h2.8v2.8H3.6z',
  triangle: 'M5 0l5 10H0z',
  wedge: 'M0 0h10L5 10z',
  diamond: 'M5-.6L10.6 5 5 10.6-.6 5z',
  cross: 'M2.2 0L5 2.8 7.8 0 10 2.2 7.2 5 10 7.8 7.8 10 5 7.2 2.2 10 0 7.8 2.8 5 0 2.2z',
  plus: 'M3.2 0h3.6v3.2H10v3.6H6.8V10H3.2V6.8H0V3.2h3.2z',
  bar: 'M0 3h10v4H0z',
  level0: 'M0 8h10v2H0z',
  level1: 'M0 6h10v4H0z',
  level2: 'M0 4h10v6H0z',
  level3: 'M0 2h10v8H0z',
  level4: 'M0 0h10v10H0z',
};

/** @param {string} name */
export function colourOf(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/**
 * @param {NodeClass} kind
 * @param {number} pixels
 */
export function stampOf(kind, pixels) {
  const stamp = document.createElement('canvas');
  stamp.width = stamp.height = pixels;
  const pen = /** @type {CanvasRenderingContext2D} */ (stamp.getContext('2d'));
  pen.scale(pixels / 10, pixels / 10);
  pen.fillStyle = colourOf(kind.colour);
  pen.fill(new Path2D(outlines[kind.shape]));
  return stamp;
}

/** Turns a class's shape into the three ways in which a cell shows it, as pixels. */
export class Stamps {
  /**
   * @param {NodeClass[]} classes
   * @param {number} pitch In device pixels, with the gap to the next cell.
   * @param {boolean} isNamed Leaves room for a name below.
   */
  constructor(classes, pitch, isNamed = false) {
    const sheet = document.createElement('canvas');
    sheet.width = sheet.height = pitch;
    const pen = /** @type {CanvasRenderingContext2D} */ (sheet.getContext('2d', {willReadFrequently: true}));
    const gap = Math.max(1, Math.round(pitch / 6));
    const accent = colourOf('selected');
    this.pitch = pitch;
    /** By class, and then plain, dimmed or selected. */
    this.pixels = classes.map((kind) => ['plain', 'dimmed', 'selected'].map((how) => {
      const inset = how === 'selected' ? gap : 0;
      pen.clearRect(0, 0, pitch, pitch);
      pen.globalAlpha = how === 'dimmed' ? 0.16 : 1;
      pen.fillStyle = accent;
      if (isNamed) {
        if (inset) pen.fillRect(gap, 0, pitch - 2 * gap, pitch - 2 * gap);
        pen.drawImage(stampOf(kind, pitch - 3 * gap), gap * 1.5, gap / 2);
      } else {
        if (inset) pen.fillRect(0, 0, pitch, pitch);
        pen.drawImage(stampOf(kind, pitch - gap - inset), inset, inset);
      }
      return new Uint32Array(pen.getImageData(0, 0, pitch, pitch).data.buffer);
    }));
  }

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {number} count
   * @param {(cell: number) => Uint32Array} pixelsOf
   */
  paint(canvas, count, pixelsOf) {
    const {pitch} = this;
    const {width, height} = canvas;
    const image = new ImageData(width, height);
    const out = new Uint32Array(image.data.buffer);
    const columns = width / pitch;
    for (let cell = 0; cell < count; ++cell) {
      const source = pixelsOf(cell);
      const corner = Math.floor(cell / columns) * pitch * width + cell % columns * pitch;
      for (let y = 0; y < pitch; ++y) {
        for (let x = 0; x < pitch; ++x) out[corner + y * width + x] = source[y * pitch + x];
      }
    }
    canvas.getContext('2d')?.putImageData(image, 0, 0);
  }
}
