"""Values that a notebook shows as pictures."""

from io import BytesIO

from PIL import Image


class Drawable:
    def draw(self) -> Image.Image:
        """Its picture: an overlay, a mask, a sheet of overlays, or a plot. A photo is read again for it."""
        from partgraph.drawing.previews import picture_of  # noqa: PLC0415 - the one import that points up the layers

        return picture_of(self)

    def _repr_png_(self) -> bytes:
        self.draw().save(file := BytesIO(), "PNG")
        return file.getvalue()
