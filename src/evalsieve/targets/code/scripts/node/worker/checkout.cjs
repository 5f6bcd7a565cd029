// Refuses to open the user's own files for writing, as code could through a link or an absolute path.
"use strict";

const fs = require("node:fs");
const path = require("node:path");

const { EVALSIEVE_CHECKOUT: checkout, EVALSIEVE_COPY: copy } = process.env;
const scratch = path.dirname(path.dirname(copy));
const LIBRARY_CACHE = /[\\/]node_modules[\\/](.*[\\/])?\.cache[\\/]/;

const isIn = (file, folder) => file.startsWith(folder + path.sep);

/** The native call, since the other's look-ups would be traced as the target's own. */
function realPath(file) {
  try {
    return fs.realpathSync.native(file);
  } catch {
    const folder = path.dirname(file);
    return folder === file ? file : path.join(realPath(folder), path.basename(file));
  }
}

function refuse(file, flags) {
  if (typeof file === "number" || !(flags & (fs.constants.O_WRONLY | fs.constants.O_RDWR))) return;
  const real = realPath(path.resolve(String(file)));
  if (isIn(real, checkout) && !isIn(real, scratch) && !LIBRARY_CACHE.test(real)) {
    throw Object.assign(new Error(`a target may not write to the checkout: ${real}`), { code: "EACCES" });
  }
}

exports.protectCheckout = () => {
  const quiet = process.noDeprecation;
  Reflect.set(process, "noDeprecation", true);
  const binding = process.binding("fs");
  Reflect.set(process, "noDeprecation", quiet);
  for (const [method, flagsAt] of Object.entries({ open: 1, openFileHandle: 1, writeFileUtf8: 2 })) {
    if (!binding[method]) continue;
    binding[method] = new Proxy(binding[method], {
      apply: (original, self, args) => (refuse(args[0], args[flagsAt]), Reflect.apply(original, self, args)),
    });
  }
  const job = binding.WriteFileJob?.prototype; // an asynchronous write, in Node 26
  if (!job) return;
  job.run = new Proxy(job.run, {
    apply: (original, self, args) => (refuse(args[0], fs.constants.O_WRONLY), Reflect.apply(original, self, args)),
  });
};
