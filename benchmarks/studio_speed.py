"""How quickly the studio answers, in headless Chromium. Run: python benchmarks/studio_speed.py"""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import expect, sync_playwright

import sparring
from sparring.bridges.browser.chromium import find_chromium

SPARRING = [sys.executable, "-m", "sparring"]
FRAME_TIMES = """() => {
  window.frames_ = [];
  (function note(now) { frames_.push(now); requestAnimationFrame(note) })(performance.now());
}"""
# From the key's event to the end of the frame that first draws the blue fighter elsewhere.
KEY_TIMES = """async () => {
  const { Ring } = await import("./ring.js"), { draw } = Ring.prototype;
  let pressed = null, x = null;
  window.delays = [];
  addEventListener("keydown", (event) => (pressed = event.timeStamp));
  Ring.prototype.draw = function (ms) {
    draw.call(this, ms);
    if (pressed && this.scene.fighters[0][1] !== x) {
      delays.push(performance.now() - pressed);
      pressed = null;
    }
    x = this.scene.fighters?.[0][1];
  };
}"""


def frame_report(page) -> str:
    gaps = np.diff(page.evaluate("frames_.splice(0)"))[1:]
    return f"{1000 / gaps.mean():.0f} frames/s, 99% within {np.quantile(gaps, 0.99):.0f} ms"


def arena(page, address: str, title: str) -> None:
    page.goto(f"{address}#arena")
    page.reload()
    expect(page.locator("#ratings")).to_contain_text("champion")
    page.evaluate(KEY_TIMES)
    page.get_by_label("Fighter 2").select_option("bot:turtle")
    page.locator("#fight").click()
    page.wait_for_timeout(1500)
    page.evaluate(FRAME_TIMES)
    for key in "ad" * 50:
        page.keyboard.press(key)
        page.wait_for_timeout(137)
    delays = page.evaluate("delays")
    print(
        f"Arena, {title}: {frame_report(page)}; keys drawn in "
        f"{np.median(delays):.0f} ms, 95% within {np.quantile(delays, 0.95):.0f}, at most {max(delays):.0f}"
    )
    page.keyboard.press("Escape")


def painting(page, address: str) -> None:
    page.goto(f"{address}#lab")
    page.reload()
    expect(page.locator("#verdict")).to_contain_text("Solvable")
    for side in ("Width", "Height"):
        page.get_by_label(side).fill("256")
    page.get_by_role("button", name="Generate").click()
    page.wait_for_timeout(1000)
    box = page.locator(".board canvas").first.bounding_box()
    page.evaluate(FRAME_TIMES)
    page.mouse.move(box["x"] + 20, box["y"] + 20)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] - 20, box["y"] + box["height"] / 2, steps=200)
    page.mouse.up()
    print(f"Painting at 256x256: {frame_report(page)}")


def main(workspace: Path) -> None:
    first = sparring.train("maze:easy", out=workspace / "runs" / "0").run
    for number in range(1, 1000):
        shutil.copytree(first, workspace / "runs" / str(number))
    server = subprocess.Popen(
        [*SPARRING, "studio", "--port=0"], cwd=workspace, stderr=subprocess.PIPE, text=True
    )
    address = server.stderr.readline().split()[4]
    expect.set_options(timeout=120_000)
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
        page = playwright.chromium.launch(executable_path=find_chromium(), args=quiet).new_page()
        page.goto(address)
        expect(page.locator("#verdict")).to_contain_text("52")
        began = time.perf_counter()
        page.get_by_role("link", name="Runs").click()
        page.wait_for_function("() => count.textContent.includes('1,000')")
        print(f"1,000 runs listed in {time.perf_counter() - began:.2f} s")
        painting(page, address)
        arena(page, address, "idle machine")
        headers = {"Origin": address.rstrip("/")}
        name = page.request.post(f"{address}api/train", data={"game": "fight"}, headers=headers).json()
        time.sleep(5)
        arena(page, address, "while training")
        page.request.post(f"{address}api/stop", params={"name": name}, headers=headers)
    server.terminate()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
