"""Has the site show the example at the end of each docstring as code, and not as a quotation."""

import griffe


class ExamplesAsCode(griffe.Extension):
    def on_instance(self, *, obj, **context):
        if obj.docstring and ">>>" in (text := obj.docstring.value):
            obj.docstring.value = text.replace(">>>", "```pycon\n>>>", 1) + "\n```"
