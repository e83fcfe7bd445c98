// Which categories contain which, and the sub-categories that they share.

import { html } from "../ui.js";
export const Taxonomy = () => html``;
