// `judgectl install`, `judgectl run` and the npm package regenerate this file, with the binary's path.
export const BINARY = "judgectl";
export const VERSION = "0.3.0";
/** Whether the skills run bin/judgectl-ready to check that mods are on. */
export const HAS_READY_CHECK: boolean = true;
