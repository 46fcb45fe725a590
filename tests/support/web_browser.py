"""A Selenium page object for the workbench and the report."""

import time
from contextlib import contextmanager, suppress

lazy from selenium.common import WebDriverException
lazy from selenium.webdriver import ActionChains, Keys
lazy from selenium.webdriver.support.select import Select

PHONE_WIDTH = 390
MIN_CONTRAST_RATIO = 4.5

RECORD_ERRORS_SCRIPT = """
window.pageErrors = [];
addEventListener("error", (event) => pageErrors.push(event.message));
addEventListener("unhandledrejection", (event) => pageErrors.push(String(event.reason)));
addEventListener("securitypolicyviolation", (event) => pageErrors.push(event.blockedURI));
"""

# Returns the lowest WCAG contrast ratio of any visible text and its HTML, or null if there is none.
MIN_CONTRAST_SCRIPT = """
// A canvas composites layers of any CSS color, and converts the result to sRGB.
const context = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
const luminanceCache = {};
function computeLuminance(layers) {
  for (const color of layers) {
    context.fillStyle = color;
    context.fillRect(0, 0, 1, 1);
  }
  const [red, green, blue] = [...context.getImageData(0, 0, 1, 1).data]
    .map((channel) => channel / 255)
    .map((value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4));
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
}
const getLuminance = (layers) => (luminanceCache[layers] ??= computeLuminance(layers));
let worst = null;
for (const element of document.querySelectorAll("body *")) {
  const hasText = [...element.childNodes].some((node) => node.data?.trim());
  if (!hasText || !element.checkVisibility()) continue;
  const backgrounds = [];
  for (let ancestor = element; ancestor; ancestor = ancestor.parentElement) {
    backgrounds.unshift(getComputedStyle(ancestor).backgroundColor);
  }
  const style = getComputedStyle(element);
  const textColor = element instanceof SVGElement ? style.fill : style.color;
  const backgroundLuminance = getLuminance(["white", ...backgrounds]);
  const ratio = (getLuminance([textColor]) + 0.05) / (backgroundLuminance + 0.05);
  const contrast = Math.max(ratio, 1 / ratio);
  if (!worst || contrast < worst[0]) worst = [contrast, element.outerHTML];
}
return worst;
"""


def wait_until(condition, timeout_seconds=60):
    """Poll `condition` until its result is true, and return that result."""
    deadline = time.monotonic() + timeout_seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"the condition was false for {timeout_seconds} s"
        time.sleep(0.02)
    return result


class BrowserPage:
    """The current tab of a WebDriver. Queries by CSS selector skip invisible elements."""

    def __init__(self, driver, download_directory):
        self.driver = driver
        self.download_directory = download_directory

    def open_url(self, url, ready_selector):
        """Load `url`, start to record errors, and wait until `ready_selector` is visible."""
        self.driver.get("about:blank")
        self.driver.get(url)
        self.record_errors()
        wait_until(lambda: self.get_texts(ready_selector))
        return self

    def wait_for_navigation(self, ready_selector):
        """Wait until a page that is loading shows `ready_selector`, and start to record errors.

        WebDriver does not wait for a navigation that the page starts itself. A script that it
        interrupts returns None in Firefox, and may fail in Chromium.
        """

        def is_ready():
            with suppress(WebDriverException):
                return self.get_texts(ready_selector)

        wait_until(is_ready)
        self.record_errors()

    def record_errors(self):
        self.run_script(RECORD_ERRORS_SCRIPT)

    def run_script(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def find_element(self, selector):
        return self.driver.find_element("css selector", selector)

    def map_elements(self, selector, expression):
        """Evaluate a JavaScript `expression` of `element` for each match of `selector`."""
        script = f"""return [...document.querySelectorAll(arguments[0])]
            .filter((element) => element.checkVisibility()).map((element) => {expression})"""
        return self.run_script(script, selector)

    def get_texts(self, selector):
        return self.map_elements(selector, "element.textContent")

    def get_text(self, selector):
        return " ".join(self.get_texts(selector))

    def get_coordinates(self, selector, side):
        """Return one `side`, such as "left", of the bounding box of each match of `selector`."""
        return self.map_elements(selector, f"element.getBoundingClientRect().{side}")

    def get_focused_text(self):
        return self.run_script("return document.activeElement.textContent")

    def press_keys(self, *keys):
        """Send `keys`. Each is text to type, a key name such as ENTER, or as in SHIFT+n."""
        actions = ActionChains(self.driver)
        for key in keys:
            if key.startswith(("SHIFT+", "ALT+", "CONTROL+")):
                modifier_name, letter = key.split("+")
                modifier = getattr(Keys, modifier_name)
                actions.key_down(modifier).send_keys(letter).key_up(modifier)
            else:
                actions.send_keys(getattr(Keys, key, key))
        actions.perform()

    def click_button(self, text, selector="button"):
        """Click the first visible match of `selector` whose text starts with `text`."""
        script = """return [...document.querySelectorAll(arguments[0])]
            .filter((element) => element.checkVisibility())
            .find((element) => element.textContent.startsWith(arguments[1]))"""
        wait_until(lambda: self.run_script(script, selector, text)).click()

    def submit_element(self, selector, text=""):
        """Focus the first match of `selector`, type `text`, and press Enter."""
        self.find_element(selector).send_keys(text + Keys.ENTER)

    def download_file(self, name):
        """Press the workbench's download button for `name`, and return the complete file's path."""
        self.submit_element(f"[data-download='{name}']")
        path = self.download_directory / name
        wait_until(lambda: path.exists() and path.stat().st_size)
        return path

    def select_option(self, selector, value):
        Select(self.find_element(selector)).select_by_value(value)

    def double_click(self, element):
        ActionChains(self.driver, duration=0).double_click(element).perform()

    def move_pointer(self, x, y):
        actions = ActionChains(self.driver, duration=0)
        actions.w3c_actions.pointer_action.move_to_location(x, y)
        actions.perform()

    def search_words(self, query):
        """Enter `query` in the search input, and return the listed words."""
        script = """const input = document.getElementById("search");
            input.value = arguments[0];
            input.oninput();"""
        self.run_script(script, query)
        return self.get_texts("main .word-form")

    def get_visual_order(self, container_selector):
        """Return the words of a container's first sentence, from left to right on the screen."""
        script = """return [...document.querySelector(arguments[0]).querySelectorAll(".word")]
            .sort((a, b) => a.getBoundingClientRect().x - b.getBoundingClientRect().x)
            .map((element) => element.textContent)"""
        return self.run_script(script, f"{container_selector} .token-line")

    def assert_bidirectional_order(self, container_selector):
        """Assert the visual order of the two mixed-direction sentences of `edge_case_corpus`."""
        self.search_words("Google")
        expected = [".", "בבוקר", "אתמול", "New", "York", "Times", "את", "קנתה", "Google"]
        assert self.get_visual_order(container_selector) == expected
        self.search_words("said")
        expected = ["he", "said", "עולם", "שלום", "to", "them", "."]
        assert self.get_visual_order(container_selector) == expected

    @contextmanager
    def resize_viewport(self, width, height):
        """Give the page this size in the block. Firefox's window is at least 450 pixels wide."""
        window_size = self.driver.get_window_size()
        inner_width, inner_height = self.run_script("return [innerWidth, innerHeight]")
        self.driver.set_window_size(
            width + window_size["width"] - inner_width,
            height + window_size["height"] - inner_height,
        )
        try:
            wait_until(lambda: self.run_script("return innerHeight") == height)
            yield
        finally:
            self.driver.set_window_size(**window_size)

    def is_uncovered(self, selector):
        """Return whether `selector` has matches, which are all on the screen and under nothing."""
        expression = """[0.1, 0.9].every((fraction) => {
            const { left, top, width, height } = element.getBoundingClientRect();
            const hit = document.elementFromPoint(left + fraction * width, top + fraction * height);
            return element.contains(hit);
        })"""
        return set(self.map_elements(selector, expression)) == {True}

    def drop_files(self, selector, contents_by_name):
        """Drop text files on the first match of `selector`."""
        script = """const dataTransfer = new DataTransfer();
            for (const [name, content] of Object.entries(arguments[1]))
                dataTransfer.items.add(new File([content], name));
            document.querySelector(arguments[0])
                .dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));"""
        self.run_script(script, selector, contents_by_name)

    def assert_accessible_layout(self):
        """In Chromium, assert that the page fits a phone and has contrast in both themes."""
        send_command = self.driver.execute_cdp_cmd
        metrics = {"width": PHONE_WIDTH, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        backgrounds = set()
        try:
            send_command("Emulation.setDeviceMetricsOverride", metrics)
            for theme in ("dark", "light"):
                feature = {"name": "prefers-color-scheme", "value": theme}
                send_command("Emulation.setEmulatedMedia", {"features": [feature]})
                contrast, html = self.run_script(MIN_CONTRAST_SCRIPT)
                assert contrast >= MIN_CONTRAST_RATIO, (theme, html)
                backgrounds.add(
                    self.run_script("return getComputedStyle(document.body).backgroundColor")
                )
            assert len(backgrounds) == 2
            width_script = "return document.documentElement.scrollWidth"
            wait_until(lambda: self.run_script(width_script) <= PHONE_WIDTH)
            assert max(self.get_coordinates("td, dialog, h2", "right"), default=0) <= PHONE_WIDTH
        finally:
            send_command("Emulation.clearDeviceMetricsOverride", {})

    def assert_no_errors(self):
        """Assert that no script failed, and that no markup from the corpus was executed."""
        assert self.run_script("return [window.pageErrors, window.injected]") == [[], None]
