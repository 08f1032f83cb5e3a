"""Routes that list and change people and their enrolled faces."""

from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Query, Request, Response

from sparseface.gallery import Enrolment, Gallery, LibraryPerson, Person, Upload
from sparseface.gallery.storage.names import normalize_name
from sparseface.messages import add_reason_text
from sparseface.web.jobs import Job, JobRegistry
from sparseface.web.openapi import describe_errors, describe_file
from sparseface.web.schemas import people as schemas
from sparseface.web.schemas.common import Page
from sparseface.web.uploads import UPLOAD_REQUEST_BODY

PERSON_PATH = "/people/{name:path}"  # A name may contain slashes.
NOT_FOUND_RESPONSE = describe_errors(404)
FAILED_ENROLLMENT_RESPONSE = {
    "model": schemas.Enrolment,
    "description": "No file could be used. `refused` gives each cause.",
}


def resolve_name(gallery: Gallery, name: str) -> schemas.ResolvedName:
    """Map a typed name to the existing person whom it means, or validate it as a new one."""
    existing_name = gallery.find_name(name)
    return schemas.ResolvedName(
        name=existing_name or normalize_name(name), exists=existing_name is not None
    )


def create_people_router(gallery: Gallery, jobs: JobRegistry) -> APIRouter:
    """Create the routes under /api/people, /api/profiles, /api/portraits and /api/faces."""
    router = APIRouter(prefix="/api", tags=["People"])

    @router.get("/people", response_model=list[schemas.Person])
    def list_people(options: Annotated[schemas.PeopleOptions, Query()]) -> object:
        """List or search the people, by name."""
        return gallery.people(options.query, limit=options.limit, after=options.after)

    @router.get(PERSON_PATH, response_model=schemas.PersonWithFaces, responses=NOT_FOUND_RESPONSE)
    def get_person(name: str, options: Annotated[schemas.EnrolledFaceOptions, Query()]) -> object:
        """Get one person and their enrolled faces. Percent-encode the name."""
        faces = gallery.faces(name, limit=options.limit, after=options.after)
        return vars(gallery.get_person(name)) | {"faces": faces}

    @router.post(
        PERSON_PATH,
        response_model=schemas.Enrolment,
        responses={422: FAILED_ENROLLMENT_RESPONSE, **describe_errors(409, 413)},
        openapi_extra=UPLOAD_REQUEST_BODY,
    )
    async def enroll_person(
        name: str,
        options: Annotated[schemas.EnrollmentOptions, Query()],
        request: Request,
        response: Response,
    ) -> object:
        """Enroll images and videos of one person, who may be new.

        Unusable files are listed under `refused`. If no file is usable, the status is 422.
        """

        def enroll_uploads(uploads: list[Upload], job: Job) -> Enrolment:
            return gallery.enroll(
                name, uploads, face=options.face, again=options.again, progress=job.report_progress
            )

        result = await jobs.process_uploads(request, options.job, enroll_uploads)
        response.status_code = 422 if result.failed else 200
        return add_reason_text(result.to_dict())

    @router.patch(PERSON_PATH, response_model=schemas.Person, responses=describe_errors(404, 409))
    def rename_person(name: str, update: schemas.PersonUpdate) -> object:
        """Rename a person. If the new name is taken, the status is 409, unless `merge` is true."""
        return gallery.rename(name, update.name, merge=update.merge)

    @router.delete(PERSON_PATH, response_model=schemas.Removal, responses=NOT_FOUND_RESPONSE)
    def remove_person(name: str) -> object:
        """Permanently delete a person and all their faces, those in the library included."""
        return {"removed": gallery.remove(name)}

    @router.get("/names")
    def get_name(
        name: Annotated[str, Query(description="A name as a user typed it.")],
    ) -> schemas.ResolvedName:
        """Find out whether a name is taken. If it is not a valid name, the status is 400."""
        return resolve_name(gallery, name)

    @router.get("/profiles", response_model=Page[schemas.Profile])
    def list_profiles(options: Annotated[schemas.ProfileOptions, Query()]) -> object:
        """List or search the people, with their face counts and portraits."""
        people = gallery.people(options.query, limit=options.limit + 1, after=options.after)
        profiles = _build_profiles(gallery, people[: options.limit])
        has_next_page = len(people) > options.limit
        return {"items": profiles, "next_cursor": profiles[-1].name if has_next_page else None}

    @router.get("/profiles/{name:path}", responses=NOT_FOUND_RESPONSE)
    def get_profile(name: str) -> schemas.Profile:
        """Get one person's face counts and portrait."""
        return _build_profiles(gallery, [gallery.get_person(name)])[0]

    @router.get("/portraits/{name:path}", **describe_file("image/png", "image/jpeg"))
    def get_portrait(name: str) -> Response:
        """Get a person's first enrolled face as a PNG or, if there is none, a library face."""
        if faces := gallery.faces(name, limit=1):
            return get_face_crop(faces[0].id)
        crop = gallery.library.get_crop(gallery.library.get_person(name).detection)
        return Response(crop, media_type="image/jpeg")

    @router.get("/faces/{face_id}", **describe_file("image/png"))
    def get_face_crop(face_id: int) -> Response:
        """Get the stored crop of an enrolled face."""
        return Response(gallery.crop(face_id), media_type="image/png")

    @router.patch(
        "/faces/{face_id}", response_model=schemas.EnrolledFace, responses=NOT_FOUND_RESPONSE
    )
    def move_face(face_id: int, update: schemas.FaceUpdate) -> object:
        """Move an enrolled face to another person, who may be new."""
        return gallery.move_faces([face_id], resolve_name(gallery, update.name).name)[0]

    @router.delete("/faces/{face_id}", response_model=schemas.Removal, responses=NOT_FOUND_RESPONSE)
    def remove_face(face_id: int) -> object:
        """Permanently delete one enrolled face. A person is deleted with their last face."""
        return {"removed": gallery.remove_faces([face_id])}

    return router


def _build_profiles(gallery: Gallery, people: list[Person]) -> list[schemas.Profile]:
    names = [person.name for person in people]
    library_people = {person.name: person for person in gallery.library.list_people(names=names)}
    return [_build_profile(person, library_people.get(person.name)) for person in people]


def _build_profile(person: Person, library_person: LibraryPerson | None) -> schemas.Profile:
    if library_person:
        portrait = f"library/faces/{library_person.detection}/crop"
    else:
        portrait = f"portraits/{quote(person.name, safe='')}"
    return schemas.Profile(
        name=person.name,
        enrolled_face_count=person.n_faces,
        library_face_count=library_person.face_count if library_person else 0,
        portrait=portrait,
    )
