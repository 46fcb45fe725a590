"""The browser interfaces: the annotation workbench and the HTML report."""
