"use strict";

// Starts the download once: not again when the page is reloaded, or reached by going back.
{
  const link = document.getElementById("download");
  if (!history.state?.downloaded) {
    history.replaceState({ downloaded: true }, "");
    link.click();
  }
}
