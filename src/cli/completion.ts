import { Argument, type Command, type Option } from "commander";

/** A command, and the words that lead to it, such as `tenon catalog refresh`. */
interface Place {
  readonly path: string;
  readonly options: readonly Option[];
  /** Subcommands, and the choices of arguments. */
  readonly words: readonly string[];
}

const SCRIPTS = { bash, zsh, fish };

const EXAMPLES = `
Add one of these to the shell's start-up file:
  eval "$(tenon completion bash)"
  eval "$(tenon completion zsh)"
  tenon completion fish | source`;

function placesOf(command: Command, path = command.name()): Place[] {
  const choices = command.registeredArguments.flatMap((argument) => argument.argChoices ?? []);
  const words = [...command.commands.map((child) => child.name()), ...choices];
  const options = command.createHelp().visibleOptions(command);
  const below = command.commands.flatMap((child) => placesOf(child, `${path} ${child.name()}`));
  return [{ path, options, words }, ...below];
}

function flagsOf({ short, long }: Option): string[] {
  return [short, long].filter((flag) => flag !== undefined);
}

function takesPath({ flags }: Option): boolean {
  return /<(file|path|folder|dir)/i.test(flags);
}

/** One function serves bash and zsh. They differ in how they hand over the line and take the answers. */
function shellFunction(places: readonly Place[], typed: string, offer: string, offerFiles: string): string[] {
  const values = places.flatMap(({ path, options }) =>
    options
      .filter((option) => option.required)
      .map((option) => {
        const pattern = flagsOf(option).map((flag) => `"${path}:${flag}"`);
        const answer = takesPath(option) ? `${offerFiles}; return` : `offers="${option.argChoices?.join(" ") ?? ""}"`;
        return `    ${pattern.join("|")}) ${answer} ;;`;
      }),
  );
  const rest = places.map(
    ({ path, options, words }) => `    "${path}:"*) offers="${[...words, ...options.flatMap(flagsOf)].join(" ")}" ;;`,
  );
  const paths = places.map(({ path }) => `"${path}"`).join("|");
  return [
    "_tenon() {",
    "  local place=tenon word previous offers",
    `  for word in ${typed}; do`,
    `    case "$place $word" in ${paths}) place="$place $word" ;; esac`,
    "    previous=$word",
    "  done",
    '  case "$place:$previous" in',
    ...values,
    ...rest,
    "  esac",
    `  ${offer}`,
    "}",
  ];
}

function bash(places: readonly Place[]): string[] {
  const offer = 'COMPREPLY=($(compgen -W "$offers" -- "$2"))';
  // With no answers, `-o default` has the shell offer files.
  const body = shellFunction(places, `"\${COMP_WORDS[@]:1:COMP_CWORD-1}"`, offer, "COMPREPLY=()");
  return [...body, "complete -o default -F _tenon tenon"];
}

function zsh(places: readonly Place[]): string[] {
  const body = shellFunction(places, `\${words[2,CURRENT-1]}`, `compadd -- \${=offers}`, "_files");
  const register = `if [[ \${funcstack[1]} == _tenon ]]; then _tenon "$@"; else compdef _tenon tenon; fi`;
  return ["#compdef tenon", ...body, register];
}

function fish(places: readonly Place[]): string[] {
  const quoted = (text: string): string => `'${text.replace(/['\\]/g, "\\$&")}'`;
  const lines = places.flatMap(({ path, options, words }) => {
    const here = `complete -c tenon -n ${quoted(`__tenon_at "${path}"`)}`;
    const flags = options.map((option) => {
      const names = flagsOf(option).map((flag) => (flag.startsWith("--") ? `-l ${flag.slice(2)}` : `-s ${flag[1]}`));
      const choices = option.argChoices ? ` -a ${quoted(option.argChoices.join(" "))}` : "";
      const value = takesPath(option) ? " -r -F" : option.required ? ` -x${choices}` : "";
      return `${here} ${names.join(" ")}${value} -d ${quoted(option.description)}`;
    });
    return words.length > 0 ? [`${here} -a ${quoted(words.join(" "))}`, ...flags] : flags;
  });
  return [
    "function __tenon_at",
    "  set -l place tenon",
    "  for word in (commandline -opc)[2..]",
    `    contains -- "$place $word" ${places.map(({ path }) => quoted(path)).join(" ")}; and set place "$place $word"`,
    "  end",
    '  test "$place" = "$argv[1]"',
    "end",
    "complete -c tenon -f",
    ...lines,
  ];
}

export function register(program: Command): void {
  program
    .command("completion")
    .description("print a script that completes commands and flags in a shell")
    .addArgument(new Argument("<shell>").choices(Object.keys(SCRIPTS)))
    .addHelpText("after", EXAMPLES)
    .action((shell: keyof typeof SCRIPTS) => {
      process.stdout.write(`${SCRIPTS[shell](placesOf(program)).join("\n")}\n`);
    });
}
