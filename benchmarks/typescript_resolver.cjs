// Lists a repository's imports with TypeScript's parser, and resolves them with `ts.resolveModuleName`.
// typescript_resolver.py runs this.
const fs = require("node:fs");
const path = require("node:path");
const ts = require(process.argv[2]);

const { root, files, manifests } = JSON.parse(fs.readFileSync(0, "utf8"));
const readJson = (file) => ts.readConfigFile(file, ts.sys.readFile).config ?? {};

// The links that an install would make: from the root to npm's members, and for each `workspace:` or `file:`.
const packages = manifests.map((file) => [path.join(root, path.dirname(file)), readJson(path.join(root, file))]);
const links = new Map();
for (const [folder, manifest] of packages) {
  const globs = (manifest.workspaces?.packages ?? manifest.workspaces ?? []).map((glob) => `${glob}/package.json`);
  for (const file of globs.length ? ts.sys.readDirectory(folder, [".json"], undefined, globs) : []) {
    links.set(`${folder}/node_modules/${readJson(file).name}`, path.dirname(file));
  }
  const wanted = { ...manifest.peerDependencies, ...manifest.devDependencies, ...manifest.dependencies };
  for (const [name, version] of Object.entries(wanted)) {
    const member = version.startsWith("workspace:") && packages.find(([, other]) => other.name === name)?.[0];
    const target = /^(file|link):/.test(version) ? path.resolve(folder, version.slice(5)) : member;
    if (target) links.set(`${folder}/node_modules/${name}`, target);
  }
}

function followed(file) {
  const [, link, rest] = file.match(/^(.*?\/node_modules\/(?:@[^/]+\/)?[^/]+)(.*)$/) ?? [];
  return links.has(link) ? followed(links.get(link) + rest) : file;
}

const host = {
  ...ts.sys,
  fileExists: (file) => ts.sys.fileExists(followed(file)),
  readFile: (file) => ts.sys.readFile(followed(file)),
  directoryExists: undefined,
  realpath: followed,
  onUnRecoverableConfigFileDiagnostic() {},
};

const configs = new Map();
function readConfig(file) {
  if (!configs.has(file)) configs.set(file, ts.getParsedCommandLineOfConfigFile(file, {}, host));
  return configs.get(file);
}

// The options of the nearest config, or of the project that it refers to and that holds the file.
function optionsFor(file) {
  const found = ["tsconfig.json", "jsconfig.json"].map((name) => ts.findConfigFile(path.dirname(file), host.fileExists, name));
  const nearest = found.filter((each) => each?.startsWith(root)).sort((a, b) => b.length - a.length)[0];
  const config = nearest && readConfig(nearest);
  const referred = (config?.projectReferences ?? []).map((each) => readConfig(ts.resolveProjectReferencePath(each)));
  const { options } = [config, ...referred].find((each) => each?.fileNames.includes(file)) ?? config ?? {};
  const moduleResolution = options?.moduleResolution ?? ts.ModuleResolutionKind.Bundler;
  return { ...options, moduleResolution, allowJs: true, resolveJsonModule: true };
}

function specifierOf(node, source) {
  if (ts.isImportDeclaration(node)) return !node.importClause?.isTypeOnly && node.moduleSpecifier;
  if (ts.isExportDeclaration(node)) return !node.isTypeOnly && node.moduleSpecifier;
  if (ts.isImportEqualsDeclaration(node)) return !node.isTypeOnly && node.moduleReference.expression;
  const loads = /^(import|import\.meta\.resolve|require|require\.resolve)$/;
  return ts.isCallExpression(node) && loads.test(node.expression.getText(source)) && node.arguments[0];
}

const found = [];
for (const name of files) {
  const file = path.join(root, name);
  const options = optionsFor(file);
  const impliedNodeFormat = ts.getImpliedNodeFormatForFile(file, undefined, host, options);
  const source = ts.createSourceFile(file, host.readFile(file), { languageVersion: 99, impliedNodeFormat }, true);
  (function visit(node) {
    const specifier = specifierOf(node, source);
    if (specifier && ts.isStringLiteralLike(specifier)) {
      const mode = ts.getModeForUsageLocation(source, specifier, options);
      const { resolvedModule } = ts.resolveModuleName(specifier.text, file, options, host, undefined, undefined, mode);
      const resolved = resolvedModule && path.relative(root, resolvedModule.resolvedFileName);
      found.push([name, specifier.text, resolved && !/^\.\.|node_modules/.test(resolved) ? resolved : null]);
    }
    ts.forEachChild(node, visit);
  })(source);
}
process.stdout.write(JSON.stringify(found));
