"""Headless Chromium, as a reader of the page."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

from tests.cli.program import eventually

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync --disable-dev-shm-usage --no-proxy-server
--hide-scrollbars""".split()
WIDTH = 1280


class Browser:
    def __init__(self) -> None:
        chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
        if not chromium or not driver:
            raise RuntimeError("chromium and chromedriver must be on the PATH")
        options = webdriver.ChromeOptions()
        options.binary_location = chromium
        for flag in FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []):
            options.add_argument(flag)
        options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
        options.ignore_local_proxy_environment_variables()
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        self.driver = webdriver.Chrome(service=Service(driver), options=options)
        self.resize(900)

    def close(self) -> None:
        self.driver.quit()

    def resize(self, height: int, width: int = WIDTH) -> None:
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    def open(self, address: str | Path) -> None:
        self.driver.get(address.as_uri() if isinstance(address, Path) else address)

    def script(self, code: str, *arguments: object) -> Any:
        return self.driver.execute_script(code, *arguments)

    def texts(self, selector: str) -> list[str]:
        code = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
        return list(self.script(code, selector))

    def until(self, test: Callable[[], object], what: str) -> None:
        try:
            eventually(test)
        except TimeoutError:
            raise AssertionError(f"{what}. The page: {self.texts('main')}") from None

    def expect(self, selector: str, text: str = "") -> None:
        """Waits until such an element has that text in it."""
        self.until(
            lambda: any(text in one for one in self.texts(selector)), f"no {text!r} in {selector}"
        )

    def expect_none(self, selector: str) -> None:
        self.until(lambda: not self.texts(selector), f"{selector} stays")

    def focus(self, selector: str) -> None:
        self.expect(selector)
        self.script("document.querySelector(arguments[0]).focus()", selector)

    def type(self, *keys: str) -> None:
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()

    def follow(self, selector: str) -> None:
        """By the keyboard."""
        self.focus(selector)
        self.type(webdriver.Keys.ENTER)

    def search(self, text: str) -> None:
        self.type("/", text, webdriver.Keys.ENTER)

    def complaints(self) -> list[str]:
        """What has come to the console since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser")]

    def screenshot(self, file: Path) -> None:
        """Of the whole page."""
        self.resize(self.script("return Math.ceil(document.body.getBoundingClientRect().height)"))
        self.driver.save_screenshot(str(file))
