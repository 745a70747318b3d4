"""manual examples|options|references: holds the man pages to the programs. Prints what is wrong.

The displays under a page's EXAMPLES run in order, in a copy of the working folder. They are shell,
or Python or C where they start as those do; in section 5, what starts with no command is data.
"""

import html
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

PAGES = sorted(Path(os.environ["ROOT"]).glob("man/*.[1-9]"))
PROGRAMS = sorted(Path(os.environ["LAM_BUILD"]).glob("bin/*"))
OPTION = r"(?<![\w-])--?[a-z][a-z0-9-]*"
# These need another engine, which the oracle suites have.
NEEDS_ENGINE = r"lamina-capture-|\b(transformers|llamacpp|llama\.cpp|torch)\b"


def elements(page, pattern, section=""):
    """The text of each element that matches, in the page as HTML, or in one section of it."""
    markup = subprocess.check_output(["mandoc", "-Thtml", page], text=True)
    if section:
        markup = markup.partition(f'id="{section}"')[2].partition("<h1")[0]
    matches = re.finditer(pattern, markup, re.DOTALL)
    found = [m[1] if "<pre>" in m[0] else " ".join(m[m.lastindex].split()) for m in matches]
    return [html.unescape(re.sub("<.*?>", "", part, flags=re.DOTALL)) for part in found]


def as_shell(page, display):
    if re.match(r"(import|from) ", display):
        return f"layer-run model.gguf <<<1 >.in; \"$PYTHON\" <.in <(cat <<'.'\n{display}\n.\n)"
    if display.startswith("#include"):
        return f"cc -fsyntax-only -xc -I\"$ROOT/tools/capture\" - <<'.'\n{display}\n."
    is_data = page.suffix == ".5" and not shutil.which(display.split()[0])
    return "" if is_data or re.search(NEEDS_ENGINE, display) else display


def examples():
    start = Path.cwd()
    for page in PAGES:
        pattern = r'<pre>(.*?)</pre>|<div class="Bd Bd-indent"><code class="Li">(.*?)</code></div>'
        displays = elements(page, pattern, "EXAMPLES")
        if page.suffix == ".1" and not displays:
            yield f"{page.name} has no examples"
        script = "\n".join(as_shell(page, display.strip("\n")) for display in displays)
        folder = shutil.copytree(start, start.parent / page.name)
        ran = subprocess.run(
            ["bash", "-exc", script], cwd=folder, input=b"", capture_output=True, timeout=300
        )
        if ran.returncode:
            yield f"{page.name}: status {ran.returncode}:\n{ran.stderr[-600:].decode()}"


def options():
    for program in PROGRAMS:
        page = PAGES[0].with_name(f"{program.name}.1")
        if page not in PAGES:
            yield f"{program.name} has no page"
            continue
        usage = subprocess.check_output([program, "--help"], text=True)
        rows = r"^ +(-[\w-]+(?:(?: \S+)?, -[\w-]+)?)"
        offered, own = (
            set(re.findall(OPTION, " ".join(re.findall(rows, text, re.MULTILINE))))
            for text in (usage, usage.partition("\npassed to")[0])
        )
        described = set(re.findall(OPTION, " ".join(elements(page, r"<dt.*?>(.*?)</dt>"))))
        named = set(re.findall(OPTION, " ".join(elements(page, r'<code class="Fl">(.*?)</code>'))))
        for option in sorted(own - named - {"-h", "--help", "--version"}):
            yield f"{page.name} does not name {option}"
        for option in sorted(described - offered):
            yield f"{page.name} describes {option}, which --help does not list"


def references():
    ours = r"lamina|bst1|tet|(token|layer|logit|gguf|tensor|bisect|bench|cache|route)-|gradcheck"
    for page in PAGES:
        for name, section in re.findall(r"\bXr (\S+) (\d)", page.read_text()):
            if re.match(ours, name) and page.with_name(f"{name}.{section}") not in PAGES:
                yield f"{page.name} refers to {name}({section}), which does not exist"


if __name__ == "__main__":
    assert PAGES and PROGRAMS
    check = {f.__name__: f for f in (examples, options, references)}[sys.argv[1]]
    sys.exit("\n".join(sorted(set(check()))) or None)
