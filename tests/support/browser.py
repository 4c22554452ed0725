"""Debian's headless Chromium, which can reach nothing but loopback."""

from selenium import webdriver
from service import wait_until


class Browser(webdriver.Chrome):
    def __init__(self):
        options = webdriver.ChromeOptions()
        # Through the script in /usr/bin, the browser would outlive its driver.
        options.binary_location = "/usr/lib/chromium/chromium-headless-shell"
        options.add_argument("--no-sandbox")  # which root cannot use
        options.add_argument("--disable-gpu")
        options.add_argument("--no-proxy-server")
        options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
        options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
        super().__init__(options, webdriver.ChromeService("/usr/bin/chromedriver"))

    def resize(self, width, height, scale=1):
        metrics = {"width": width, "height": height, "deviceScaleFactor": scale, "mobile": False}
        self.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    def each(self, selector, expression="e.textContent"):
        """The JavaScript expression for each element `e`, read in one go since the page keeps changing."""
        script = f"return [...document.querySelectorAll(arguments[0])].map(e => {expression})"
        return self.execute_script(script, selector)

    def wait_for(self, selector, text="", expression="e.textContent"):
        return wait_until(
            lambda: [found for found in self.each(selector, expression) if text in (found or "")]
        )

    def press(self, selector):
        wait_until(lambda: self.each(selector, "!e.disabled") == [True])
        self.find_element("css selector", selector).click()

    def complaints(self):
        return [entry["message"] for entry in self.get_log("browser")]
