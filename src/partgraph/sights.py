"""What the methods for browsing and review return."""

from partgraph.data.browsing import Candidate, Crop, Example, PhotoPage, Question, Record, Regions, Review, Verdict

__all__ = ["Candidate", "Crop", "Example", "PhotoPage", "Question", "Record", "Regions", "Review", "Verdict"]
